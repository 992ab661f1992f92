{{- with .Values.priorityClass }}
{{- if and .enabled .create }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .name }}
value: {{ int .value }}
{{- end }}
{{- end }}

{{- if include "since-1.2" . }}
{{- range .Values.extraObjects }}
---
{{ tpl (toYaml .) $ }}
{{- end }}
{{- end }}
