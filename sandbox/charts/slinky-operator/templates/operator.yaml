{{- /* The pod only idles. While it is available, the sandbox's operator process acts as this version. */}}
{{- if .Values.operator.enabled }}
{{- $name := "slurm-operator" }}
{{- $account := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- include "program" (list $ $name $account .Values.operator (dict "name" $name) list) }}
---
apiVersion: v1
kind: Service
{{ include "metadata" (list $ $name) }}
spec:
  clusterIP: None
  selector: {{- include "selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: metrics, protocol: TCP, port: 8080, targetPort: 8080}
{{- end }}
