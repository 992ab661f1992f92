{{- range .Values.parts }}
{{ include (printf "sunk.%s" .) $.Values.cluster }}
{{- end }}
