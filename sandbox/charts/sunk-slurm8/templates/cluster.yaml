{{- include "sunk8.validate" . }}
{{- $v := .Values.AsMap }}
{{- $spec := deepCopy $v.slurmCluster.spec }}
{{- $tag := printf "%s-ubuntu24.04" ($spec.version | default (printf "v%s" (include "sunk.build" .Chart.Version))) }}
{{- $_ := set $spec "slurmImage" (merge ($spec.slurmImage | default dict) (dict "tag" $tag)) }}
{{- $_ = set $spec "sunkImage" (merge ($spec.sunkImage | default dict) (dict "tag" (printf "v%s" .Chart.Version))) }}
{{- $_ = set $spec "nodeSets" (include "sunk.nodePartitions" $v.compute.nodes | fromJson) }}
{{- $_ = set $spec "compute" (pick $v.compute "managedPrologConfig" "managedEpilogConfig") }}
{{- range $key, $value := pick $v "accounting" "database" "controller" "login" "nsscache" "partitions" "rest" "scheduler" "syncer" "cleanupCompleting" "slurmConfig" "jwt" }}
  {{- $_ = set $spec $key (deepCopy $value) }}
{{- end }}
{{- $_ = set $spec.login "s6" (include "sunk.s6List" $v.login.s6 | fromJsonArray) }}
{{- $database := $spec.accounting.database | default dict }}
{{- $_ = set $spec.accounting "database" (set $database "backend" ($database.backend | default "cwdb")) }}

{{- /* The 8.0 note gives a group both kinds of pod; the later reference only the group's. */}}
{{- range $spec.login.groups }}
  {{- $_ = set . "userPods" (dig "userPods" (semverCompare "<8.1.0" $.Chart.Version) .) }}
  {{- $_ = set . "groupPods" (dig "groupPods" true .) }}
{{- end }}

{{- $volumes := list }}
{{- $mounts := list }}
{{- range $v.storage }}
  {{- $volumes = append $volumes (dict "name" .name "persistentVolumeClaim" (dict "claimName" .name)) }}
  {{- $mounts = append $mounts (dict "name" .name "mountPath" .mountPath) }}
  {{- if .create }}
    {{- include "sunk.claim" (list .name (merge dict . (dict "accessModes" (list "ReadWriteMany")))
      (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false")) }}
  {{- end }}
{{- end }}
{{- $_ = set $spec "sharedVolumes" $volumes }}
{{- $_ = set $spec "sharedMounts" $mounts }}
---
apiVersion: sunk.coreweave.com/v1alpha1
kind: SlurmCluster
metadata: {name: {{ .Release.Name }}}
spec: {{ toYaml $spec | nindent 2 }}

{{- /* In 8.0.0 compute pods read only the top-level pull Secrets. */}}
{{- $pull := $v.imagePullSecrets }}
{{- if semverCompare ">=8.1.0" .Chart.Version }}{{ $pull = $pull | default $spec.imagePullSecrets }}{{ end }}
{{- include "sunk.nodeSets" (merge (dict "name" .Release.Name "compute" $v.compute "imagePullSecrets" $pull)
  (pick $spec "slurmImage" "sharedVolumes" "sharedMounts")) }}
