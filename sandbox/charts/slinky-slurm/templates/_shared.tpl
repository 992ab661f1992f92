{{- define "since-1.2" }}{{ if semverCompare ">=1.2.0" .Chart.Version }}yes{{ end }}{{ end }}

{{- define "fullname" }}
{{- $chart := .Values.nameOverride | default "slurm" }}
{{- $release := contains $chart .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $chart) }}
{{- .Values.fullnameOverride | default $release | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "namespace" }}{{ .Values.namespaceOverride | default .Release.Namespace }}{{ end }}

{{- define "labels" -}}
app.kubernetes.io/managed-by: Helm
app.kubernetes.io/part-of: slurm
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
helm.sh/chart: slurm-{{ .Chart.Version }}
{{- end }}

{{- /* (list $ VALUES): the labels and annotations of a resource and of its pods. */}}
{{- define "tags" }}
{{- merge (deepCopy ((last .).metadata | default dict)) (dict "labels" (include "labels" (first .) | fromYaml)) | toYaml }}
{{- end }}

{{- /* (list $ SUFFIX VALUES) */}}
{{- define "metadata" -}}
metadata:
  name: {{ include "fullname" (first .) }}{{ index . 1 }}
  namespace: {{ include "namespace" (first .) }}
  {{- include "tags" . | nindent 2 }}
{{- end }}

{{- /* (list $ VALUES) */}}
{{- define "template" }}
{{- $all := (first .).Values }}
{{- $spec := deepCopy ((last .).podSpec | default dict) }}
{{- with concat ($spec.imagePullSecrets | default list) ($all.imagePullSecrets | default list) }}
{{- $_ := set $spec "imagePullSecrets" . }}
{{- end }}
{{- if $all.priorityClass.enabled }}{{ $spec = merge $spec (dict "priorityClassName" $all.priorityClass.name) }}{{ end }}
{{- dict "metadata" (include "tags" . | fromYaml) "spec" $spec | toJson }}
{{- end }}

{{- /* (list $ CONTAINER). A tag that is a number comes out garbled, as in the original. */}}
{{- define "container" }}
{{- $image := (last .).image }}
{{- if not (kindIs "string" $image) }}
{{- $repository := required "The image needs a repository." $image.repository }}
{{- if and $image.digest (include "since-1.2" (first .)) }}
{{- $image = printf "%s@%s" $repository $image.digest }}
{{- else }}
{{- $image = printf "%s:%s" $repository (required "The image needs a tag." $image.tag) }}
{{- end }}
{{- end }}
{{- merge (dict "image" $image) (omit (last .) "image") (pick (first .).Values "imagePullPolicy") | toJson }}
{{- end }}

{{- /*
(list TEXT MAP SEPARATOR). The original's faults: the text hides the map, 0 and false are dropped,
large numbers get an exponent, and a semicolon splits a setting.
*/}}
{{- define "settings" }}
{{- $pairs := list }}
{{- range $key, $value := index . 1 }}
{{- if $value }}{{ $pairs = append $pairs (print $key "=" (join "," $value)) }}{{ end }}
{{- end }}
{{- first . | default (join ";" $pairs | replace ";" (last .)) }}
{{- end }}

{{- /* (list $ "nodeset") or (list $ "loginset"): the enabled sets. Before 1.2 a set inherits nothing. */}}
{{- define "sets" }}
{{- $all := (first .).Values }}
{{- $defaults := and (include "since-1.2" (first .)) (get $all (print (last .) "Defaults")) | default dict }}
{{- $sets := dict }}
{{- range $key, $own := get $all (print (last .) "s") | default dict }}
{{- $set := mergeOverwrite (deepCopy $defaults) (deepCopy ($own | default dict)) }}
{{- if $set.enabled }}{{ $_ := set $sets $key $set }}{{ end }}
{{- end }}
{{- toJson $sets }}
{{- end }}

{{- /* (list $ "slurm") or (list $ "jwt") */}}
{{- define "key" }}
{{- $given := (get (first .).Values (print (last .) "Key")).secretRef | default dict }}
{{- $name := printf "%s-auth-%s" (include "fullname" (first .)) (last .) }}
{{- dict "name" ($given.name | default $name) "key" ($given.key | default (print (last .) ".key")) | toJson }}
{{- end }}

{{- define "sssd" }}
{{- $given := .Values.sssd.secretRef | default dict }}
{{- dict "name" ($given.name | default (print (include "fullname" .) "-sssd-conf")) "key" ($given.key | default "sssd.conf") | toJson }}
{{- end }}
