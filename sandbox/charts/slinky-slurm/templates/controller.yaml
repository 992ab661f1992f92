{{- $name := include "fullname" . }}
{{- $values := .Values.controller }}
{{- $lines := list (include "settings" (list $values.extraConf $values.extraConfMap "\n")) | compact }}
{{- $known := append (include "sets" (list $ "nodeset") | fromJson | keys) "ALL" }}
{{- range $partition, $settings := .Values.partitions }}
{{- $members := $settings.nodesets | default list | uniq | sortAlpha }}
{{- if not $members }}{{ fail (printf "Partition %s lists no NodeSet." $partition) }}{{ end }}
{{- if $settings.enabled }}
{{- range $members }}
{{- if not (has . $known) }}{{ fail (printf "Partition %s lists %s, which is no enabled NodeSet." $partition .) }}{{ end }}
{{- end }}
{{- $rest := include "settings" (list $settings.config $settings.configMap " ") }}
{{- $lines = append $lines (printf "PartitionName=%s Nodes=%s %s" $partition (join "," $members) $rest) }}
{{- end }}
{{- end }}

{{- /* For each map of files: the field that refers to it, the end of its ConfigMap's name, and its files' prefix. */}}
{{- $maps := dict
  "configFiles" (list "configFileRefs" "-config-extra" "")
  "prologScripts" (list "prologScriptRefs" "-prolog-scripts" "prolog-")
  "epilogScripts" (list "epilogScriptRefs" "-epilog-scripts" "epilog-")
  "prologSlurmctldScripts" (list "prologSlurmctldScriptRefs" "-prolog-slurmctld-scripts" "prolog-slurmctld-")
  "epilogSlurmctldScripts" (list "epilogSlurmctldScriptRefs" "-epilog-slurmctld-scripts" "epilog-slurmctld-")
}}
---
apiVersion: slinky.slurm.net/v1beta1
kind: Controller
{{ include "metadata" (list $ "" $values) }}
spec:
  {{- if .Values.accounting.enabled }}
  accountingRef: {name: {{ $name }}}
  {{- end }}
  slurmKeyRef: {{ include "key" (list $ "slurm") }}
  jwtKeyRef: {{ include "key" (list $ "jwt") }}
  {{- with .Values.clusterName }}
  clusterName: {{ . }}
  {{- end }}
  {{- with $lines }}
  extraConf: {{ join "\n" . | toJson }}
  {{- end }}
  {{- range $key, $map := $maps }}
  {{- if get $.Values $key }}
  {{ first $map }}: [{name: {{ $name }}{{ index $map 1 }}}]
  {{- end }}
  {{- end }}
  {{- if include "since-1.2" . }}
  inplaceReconfigure: {{ $values.inplaceReconfigure }}
  {{- end }}
  {{- range list "slurmctld" "reconfigure" "logfile" }}
  {{ . }}: {{ include "container" (list $ (get $values .)) }}
  {{- end }}
  template: {{ include "template" (list $ $values) }}
  {{- with $values.persistence }}
  {{- $class := kindIs "string" .storageClassName | ternary (dict "storageClassName" (trimAll "-" (toString .storageClassName))) dict }}
  persistence: {{ mergeOverwrite (omit . "storageClassName") $class | toJson }}
  {{- end }}
  {{- range $key, $value := pick $values "service" "metrics" }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
{{- range $key, $map := $maps }}
{{- with get $.Values $key }}
---
apiVersion: v1
kind: ConfigMap
{{ include "metadata" (list $ (index $map 1) dict) }}
data:
  {{- range $file, $text := . }}
  {{ last $map }}{{ $file }}: {{ regexReplaceAll "\n*$" $text "" | printf "%s\n" | toJson }}
  {{- end }}
{{- end }}
{{- end }}
