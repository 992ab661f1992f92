{{- /* As in the original: a secretRef alone does not stop creation, and nothing keeps the keys on removal. */}}
{{- range $kind := list "slurm" "jwt" }}
{{- $values := get $.Values (print $kind "Key") }}
{{- if and $values.create (not $.Values.accounting.external) }}
{{- $reference := include "key" (list $ $kind) | fromJson }}
{{- $live := lookup "v1" "Secret" (include "namespace" $) $reference.name }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $reference.name }}
  namespace: {{ include "namespace" $ }}
  labels: {{- include "labels" $ | nindent 4 }}
  {{- with $values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
type: Opaque
immutable: true
data:
  {{ $reference.key }}: {{ dig "data" $reference.key (randAscii 1024 | b64enc) $live }}
{{- end }}
{{- end }}
