{{/* The GPUs of a chart preset or an instance type. Other presets select hardware, so they do nothing here. */}}
{{- define "sunk.preset" -}}
{{- $gpus := dict "a100" "a100:8" "gd-8xa100-i128" "a100:8" "h100" "h100:8" "gd-8xh100ib-i128" "h100:8" "h200" "h200:8"
  "gd-8xh200ib-i128" "h200:8" "b200-8x" "b200:8" "b300-8x" "b300:8" "gb200" "gb200:4" "gb200-4x" "gb200:4"
  "gb300-4x" "gb300:4" "gb300-4x-e" "gb300:4" "gd-1xgh200" "gh200:1" "gd-8xl40-i128" "l40:8" "gd-8xl40s-i128" "l40s:8"
  "rtxp6000-8x" "rtxp6000:8" "verarubin-4x-e" "verarubin:4" }}
{{- if hasKey $gpus . }}gresGpu: {{ get $gpus . | quote }}{{ end }}
{{- end }}

{{/* An entry of compute.nodes over its definitions. Arguments: all entries, and this one. */}}
{{- define "sunk.layered" -}}
{{- $nodes := first . }}
{{- $layers := list }}
{{- range (last .).definitions }}
  {{- $entry := get $nodes . }}
  {{- if and $entry (not $entry.enabled) }}
    {{- $layers = append $layers (include "sunk.layered" (list (omit $nodes .) $entry) | fromJson) }}
  {{- else }}
    {{- $layers = append $layers (include "sunk.preset" . | fromYaml) }}
  {{- end }}
{{- end }}
{{- $result := dict }}
{{- $tolerations := list }}
{{- range append $layers (last .) }}
  {{- $result = mergeOverwrite $result (deepCopy .) }}
  {{- $tolerations = concat $tolerations (.tolerations | default list) }}
{{- end }}
{{- set $result "tolerations" $tolerations | toJson }}
{{- end }}

{{/* Match expressions merge by key over the base layer's, and only the first term counts. */}}
{{- define "sunk.computeAffinity" -}}
{{- $byKey := dict "node.coreweave.cloud/state" (dict "key" "node.coreweave.cloud/state" "operator" "In" "values" (list "production")) }}
{{- with (((.affinity).nodeAffinity).requiredDuringSchedulingIgnoredDuringExecution).nodeSelectorTerms }}
  {{- range (first .).matchExpressions }}{{ $_ := set $byKey .key . }}{{ end }}
{{- end }}
{{- $expressions := list }}
{{- range $byKey }}{{ $expressions = append $expressions . }}{{ end }}
{{- include "sunk.require" $expressions }}
{{- end }}

{{- define "sunk.require" -}}
{{- dict "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" (list (dict "matchExpressions" .)))) | toJson }}
{{- end }}

{{- define "sunk.nodeSets" }}
{{- $c := . }}
{{- $compute := .compute }}
{{- range $key, $entry := $compute.nodes }}
{{- if ($entry).enabled }}
{{- $node := include "sunk.layered" (list $compute.nodes $entry) | fromJson }}
{{- $name := printf "%s-%s" $c.name $key }}
{{- $labels := dict "app.kubernetes.io/name" "slurmd" "app.kubernetes.io/component" "compute" "app.kubernetes.io/instance" $name "sunk.coreweave.com/cluster" $c.name }}
{{- $labels = merge $labels ($node.labels | default dict) ($compute.labels | default dict) }}
{{- $size := merge dict (($node.resources).limits | default dict) (($node.resources).requests | default dict) }}
{{- $env := list }}
{{- $conf := printf "Features=%s" (prepend ($node.staticFeatures | default list) $key | uniq | join ",") }}
{{- with $node.gresGpu }}{{ $conf = printf "%s Gres=gpu:%s" $conf . }}{{ end }}
{{- range $variable, $value := dict "STANDIN_NODE_CONF" $conf "S6_SERVICES" ($compute.s6 | default list | toJson)
  "NODE_CPU" ($node.skuCpu | default $size.cpu | default 4) "NODE_MEMORY" ($size.memory | default "16Gi") }}
  {{- $env = append $env (dict "name" $variable "value" (toString $value)) }}
{{- end }}
{{- $volumes := concat ($c.sharedVolumes | default list) ($compute.volumes | default list) }}
{{- $mounts := concat ($c.sharedMounts | default list) ($compute.volumeMounts | default list) }}
{{- range $hook := list "prolog" "epilog" }}
  {{- $sources := include "sunk.configMaps" (get $compute (printf "%sConfigMap" $hook)) | fromJsonArray }}
  {{- $sources = append $sources (dict "configMap" (dict "name" (printf "%s-%s" $c.name $hook) "optional" true)) }}
  {{- $volumes = append $volumes (dict "name" $hook "projected" (dict "sources" $sources "defaultMode" 493)) }}
  {{- $mounts = append $mounts (dict "name" $hook "mountPath" (printf "/etc/slurm/%s.d" $hook)) }}
{{- end }}
{{- $image := printf "slurmd-cw-cu%s" ($compute.cudaVersion | default "12.8" | toString | replace "." "") }}
---
apiVersion: sunk.coreweave.com/v1alpha1
kind: NodeSet
metadata: {name: {{ $name }}, labels: {{ toJson $labels }}}
spec:
  {{- if hasKey $node "replicas" }}
  replicas: {{ $node.replicas }}
  {{- end }}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: {{ toJson $compute.maxUnavailable }}}}
  template:
    metadata:
      labels: {{ toJson $labels }}
      {{- /* These settings have no effect here, but a change of one must still roll the nodes. */}}
      {{- $inert := dict "standin.slipway.dev/settings" (pick $compute "ssh" "pyxis" "lowProfileRequests" "reservedMemory" | toJson) }}
      annotations: {{ merge $inert ($node.annotations | default dict) ($compute.annotations | default dict) | toJson }}
    spec:
      {{- include "sunk.pod" (dict "cluster" $c "role" "slurmd" "port" 6818 "values" $node "env" $env "volumes" $volumes "mounts" $mounts
        "image" (include "sunk.image" (list $c $node.image $image)) "tolerations" $node.tolerations
        "affinity" (include "sunk.computeAffinity" $node | fromJson)) | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The enabled entries of compute.nodes, each with whether it gets a partition, and its settings. */}}
{{- define "sunk.nodePartitions" -}}
{{- $result := dict }}
{{- range $key, $entry := . }}
  {{- if ($entry).enabled }}
    {{- $node := include "sunk.layered" (list $ $entry) | fromJson }}
    {{- $_ := set $result $key (dict "create" (dig "createPartition" true $node) "config" ($node.partitionConfig | default dict)) }}
  {{- end }}
{{- end }}
{{- toJson $result }}
{{- end }}

{{/* The prologs and epilogs that the 8.x operator manages. */}}
{{- define "sunk.hooks" }}
{{- range $hook, $files := dict "prolog" .compute.managedPrologConfig "epilog" .compute.managedEpilogConfig }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.name }}-{{ $hook }}}
data: {{ $files | default dict | toJson }}
{{- end }}
{{- end }}
