{{- /* Recast the values as the library's argument, which has the 8.x shape, then render all that Helm owns. */}}
{{- $v := deepCopy .Values.AsMap }}
{{- $name := .Release.Name }}
{{- $six := semverCompare "<7.0.0" .Chart.Version }}
{{- range $key, $default := dict "mysql" $six "sssdContainer" $six "moco" (not $six) "nsscache" (not $six) }}
  {{- $_ := set (get $v $key) "enabled" (dig $key "enabled" $default $v) }}
{{- end }}
{{- if and $v.sssdContainer.enabled $v.nsscache.enabled }}{{ fail "sssdContainer and nsscache cannot both be enabled" }}{{ end }}

{{- $c := pick $v "controller" "accounting" "rest" "scheduler" "syncer" "login" "nsscache" "compute" "slurmConfig" "jwt" "imagePullSecrets" }}
{{- $_ := merge $c (pick $v.global "labels" "annotations") (dict
  "name" $name "namespace" .Release.Namespace "priorityClassName" "sunk-control-plane"
  "slurmImage" (dict "tag" (printf "v%s-ubuntu22.04" (include "sunk.build" .Chart.Version)))
  "stateClaim" (printf "%s-slurmctld-state" $name) "hostKeyClaim" (printf "%s-ssh-keys" $name)
  "restName" (printf "%s-rest" $name) "idleKeys" (list "JobContainerType")
  "sharedVolumes" ($v.global.volumes | default list) "sharedMounts" ($v.global.volumeMounts | default list)) }}
{{- with ($v.global.nodeSelector).affinity }}{{ $_ = set $c "affinity" (include "sunk.require" . | fromJson) }}{{ end }}
{{- with $v.clusterName }}{{ $_ = set $c.slurmConfig "ClusterName" . }}{{ end }}
{{- range $key := list "volumes" "volumeMounts" }}
  {{- $_ = set $c.controller $key (concat (get $v.global $key | default list) (get $c.controller $key | default list)) }}
  {{- $_ = set $c.login $key (concat (get $v.compute $key | default list) (get $c.login $key | default list)) }}
{{- end }}
{{- range list $c.compute $c.login }}{{ $_ = set . "s6" (include "sunk.s6List" .s6 | fromJsonArray) }}{{ end }}

{{- $nodes := include "sunk.nodePartitions" $v.compute.nodes | fromJson }}
{{- $lines := dict "all" (regexMatch "(?i)default=yes" (toJson $v.compute.partitions) | ternary "Nodes=ALL" "Nodes=ALL Default=YES") }}
{{- range $key, $node := $nodes }}
  {{- if and $v.compute.autoPartition.enabled $node.create }}
    {{- $_ = set $lines $key (printf "Nodes=%s%s%s" $key (include "sunk7.pairs" $v.compute.autoPartition.config) (include "sunk7.pairs" $node.config)) }}
  {{- end }}
{{- end }}
{{- range $key, $line := merge dict $v.compute.partitions $lines }}
  {{- $_ = set $lines $key (printf "%s %s" (include "sunk7.pairs" $v.compute.partitionBaseConfig) $line | trim) }}
{{- end }}
{{- $_ = set $c "nodeKeys" (keys $nodes | sortAlpha) }}
{{- $_ = set $c "partitionLines" $lines }}

{{- include "sunk7.database" (list $c $v) }}
{{- include "sunk7.identity" (list $c $v) }}
{{- include "sunk.stateful" $c }}
{{- include "sunk.control" $c }}
{{- include "sunk.nodeSets" $c }}
{{- if $v.login.enabled }}{{ include "sunk7.login" (list $c $v) }}{{ end }}
{{- include "sunk.secretWriter" $c }}
---
# A Job's template is immutable, so while this one is left over it refuses an upgrade to another version.
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}-secret-job}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}-secret-writer
      containers:
        - name: secrets
          image: {{ include "sunk.image" (list $c dict "controller") }}
          command: [standin-sunk, keys, {{ $name }}]

{{- define "sunk7.pairs" }}
{{- if kindIs "map" . }}{{ range $key, $value := . }} {{ $key }}={{ include "sunk.value" $value }}{{ end }}
{{- else if . }} {{ . }}
{{- end }}
{{- end }}
