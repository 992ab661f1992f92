{{/* The shapes that the 8.0 release note and the parameter reference insist on. Unknown keys pass in silence. */}}
{{- define "sunk8.validate" -}}
{{- $v := .Values }}
{{- range $name, $partition := $v.partitions }}
  {{- if not (kindIs "map" $partition) }}{{ fail (printf "partitions.%s must be an object" $name) }}{{ end }}
  {{- include "sunk8.strings" (list (printf "partitions.%s.config" $name) $partition.config) }}
{{- end }}
{{- with $v.partitions.auto }}
  {{- range $key, $_ := omit . "enabled" "config" }}{{ fail (printf "partitions.auto.%s is not allowed" $key) }}{{ end }}
  {{- range $key, $_ := .config }}
    {{- if has (lower $key) (list "partitionname" "nodeset" "nodes" "default") }}
      {{- fail (printf "partitions.auto.config may not set %s" $key) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $enabled := false }}
{{- range $v.partitions }}{{ if dig "enabled" true . }}{{ $enabled = true }}{{ end }}{{ end }}
{{- if not $enabled }}{{ fail "disabling partitions.all needs another enabled partition" }}{{ end }}
{{- range $section, $settings := $v.nsscache.nsscacheConfig }}
  {{- include "sunk8.strings" (list (printf "nsscache.nsscacheConfig.%s" $section) $settings) }}
{{- end }}
{{- include "sunk8.strings" (list "database.mysqlCluster.config" $v.database.mysqlCluster.config) }}
{{- $lists := dict "compute.s6" $v.compute.s6 "login.groups" $v.login.groups }}
{{- if semverCompare "<8.1.0" .Chart.Version }}
  {{- $_ := set $lists "controller.etcConfigMap" $v.controller.etcConfigMap }}
  {{- $_ := set $lists "compute.prologConfigMap" $v.compute.prologConfigMap }}
  {{- $_ := set $lists "compute.epilogConfigMap" $v.compute.epilogConfigMap }}
{{- end }}
{{- range $path, $value := $lists }}
  {{- if and $value (not (kindIs "slice" $value)) }}{{ fail (printf "%s must be a list" $path) }}{{ end }}
{{- end }}
{{- range concat ($v.compute.s6 | default list) (include "sunk.s6List" $v.login.s6 | fromJsonArray) }}
  {{- if eq (empty .script) (empty .packages) }}
    {{- fail (printf "s6 service %s must set exactly one of script and packages" .name) }}
  {{- else if and .script (eq .type "oneshot") (not (hasKey . "timeoutUp")) }}
    {{- fail (printf "s6 oneshot %s needs timeoutUp" .name) }}
  {{- else if and (eq .type "longrun") (not (or (hasKey . "timeoutUp") (hasKey . "timeoutDown"))) }}
    {{- fail (printf "s6 longrun %s needs a timeout" .name) }}
  {{- end }}
{{- end }}
{{- $database := $v.accounting.database | default dict }}
{{- if not (has ($database.backend | default "cwdb") (list "moco" "cwdb" "external")) }}
  {{- fail "accounting.database.backend must be moco, cwdb or external" }}
{{- end }}
{{- if and (eq (toString $database.backend) "external") (not (and $database.storageHost $database.storageUser $database.existingSecret)) }}
  {{- fail "an external database needs storageHost, storageUser and existingSecret" }}
{{- end }}
{{- if not (has ($v.slurmCluster.spec.protocolVersion | default "25_11") (list "25_05" "25_11")) }}
  {{- fail "slurmCluster.spec.protocolVersion must be 25_05 or 25_11" }}
{{- end }}
{{- range $key, $value := pick (dig "config" "syncer" "nodesetUpdateJobPreemption" dict ($v.syncer | default dict)) "partitions" "qos" }}
  {{- if kindIs "slice" $value }}{{ fail (printf "nodesetUpdateJobPreemption.%s must be a string" $key) }}{{ end }}
{{- end }}
{{- end }}

{{- define "sunk8.strings" -}}
{{- $path := first . }}
{{- with last . }}
  {{- if not (kindIs "map" .) }}{{ fail (printf "%s must be a map of strings" $path) }}{{ end }}
  {{- range $key, $value := . }}
    {{- if not (kindIs "string" $value) }}{{ fail (printf "%s.%s must be a string" $path $key) }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}
