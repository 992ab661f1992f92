{{- with .Values.restapi }}
apiVersion: slinky.slurm.net/v1beta1
kind: RestApi
{{ include "metadata" (list $ "" .) }}
spec:
  controllerRef: {name: {{ include "fullname" $ }}}
  replicas: {{ .replicas }}
  slurmrestd: {{ include "container" (list $ .slurmrestd) }}
  template: {{ include "template" (list $ .) }}
  {{- with .service }}
  service: {{ toJson . }}
  {{- end }}
{{- end }}

{{- with .Values.accounting }}
{{- if .enabled }}
---
apiVersion: slinky.slurm.net/v1beta1
kind: Accounting
{{ include "metadata" (list $ "" .) }}
spec:
  {{- if .external }}
  external: true
  externalConfig: {{ toJson .externalConfig }}
  {{- else }}
  slurmKeyRef: {{ include "key" (list $ "slurm") }}
  jwtKeyRef: {{ include "key" (list $ "jwt") }}
  {{- with include "settings" (list .extraConf .extraConfMap "\n") }}
  extraConf: {{ toJson . }}
  {{- end }}
  slurmdbd: {{ include "container" (list $ .slurmdbd) }}
  storageConfig: {{ toJson .storageConfig }}
  template: {{ include "template" (list $ .) }}
  {{- with .service }}
  service: {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
