{{- $usesSssd := false }}
{{- $fields := include "since-1.2" . | empty | ternary (list "taintKubeNodes") (list "oversubscribeNode" "pinToNode" "pruneSlurmNodeRecords") }}
{{- range $key, $set := include "sets" (list $ "nodeset") | fromJson }}
{{- $_ := set $set "podSpec" (merge (dict "hostname" (print $key "-")) ($set.podSpec | default dict)) }}
---
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
{{ include "metadata" (list $ (print "-worker-" $key) $set) }}
spec:
  controllerRef: {name: {{ include "fullname" $ }}}
  {{- with include "settings" (list $set.extraConf $set.extraConfMap " ") }}
  extraConf: {{ . }}
  {{- end }}
  {{- with $set.partition }}
  partition:
    enabled: {{ .enabled }}
    {{- with include "settings" (list .config .configMap " ") }}
    config: {{ . }}
    {{- end }}
  {{- end }}
  {{- if ($set.ssh).enabled }}
  {{- $usesSssd = true }}
  ssh: {{ merge (dict "sssdConfRef" (include "sssd" $ | fromJson)) $set.ssh | toJson }}
  {{- end }}
  {{- range concat $fields (list "scalingMode" "replicas" "ordinalPadding" "workloadDisruptionProtection" "updateStrategy") }}
  {{- if hasKey $set . }}
  {{ . }}: {{ get $set . | toJson }}
  {{- end }}
  {{- end }}
  slurmd: {{ include "container" (list $ $set.slurmd) }}
  logfile: {{ include "container" (list $ $set.logfile) }}
  template: {{ include "template" (list $ $set) }}
{{- end }}

{{- range $key, $set := include "sets" (list $ "loginset") | fromJson }}
{{- $usesSssd = true }}
---
apiVersion: slinky.slurm.net/v1beta1
kind: LoginSet
{{ include "metadata" (list $ (print "-login-" $key) $set) }}
spec:
  controllerRef: {name: {{ include "fullname" $ }}}
  sssdConfRef: {{ include "sssd" $ }}
  replicas: {{ $set.replicas }}
  {{- range $field, $value := pick $set "extraSshdConfig" "rootSshAuthorizedKeys" "strategy" "service" }}
  {{- if $value }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  login: {{ include "container" (list $ $set.login) }}
  initconf: {{ include "container" (list $ $set.initconf) }}
  template: {{ include "template" (list $ $set) }}
{{- end }}

{{- if and $usesSssd (not (.Values.sssd.secretRef).name) }}
{{- $reference := include "sssd" . | fromJson }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $reference.name }}
  namespace: {{ include "namespace" . }}
type: Opaque
stringData:
  {{ $reference.key }}: {{ toJson .Values.sssd.conf }}
{{- end }}
