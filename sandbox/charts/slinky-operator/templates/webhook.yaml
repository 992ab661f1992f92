{{- define "container" -}}
name: webhook
command: [tini, --, slinky-webhook, {{ quote .Chart.Version }}]
startupProbe: {tcpSocket: {port: 9443}, periodSeconds: 1, failureThreshold: 600}
volumeMounts:
  - {name: certificates, mountPath: /etc/webhook, readOnly: true}
{{- end }}

{{- if .Values.webhook.enabled }}
{{- $name := "slurm-operator-webhook" }}
{{- $namespace := .Release.Namespace }}
{{- $secret := .Values.certManager.secretName }}
{{- $host := printf "%s.%s.svc" $name $namespace }}
{{- $volumes := list (dict "name" "certificates" "secret" (dict "secretName" $secret)) }}
{{- include "program" (list $ $name $name .Values.webhook (include "container" . | fromYaml) $volumes) }}
---
apiVersion: v1
kind: Service
{{ include "metadata" (list $ $name) }}
spec:
  type: ClusterIP
  selector: {{- include "selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: https, protocol: TCP, port: 443, targetPort: 9443}

{{- $trust := dict }}
{{- if .Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "metadata" (list $ $name) }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "metadata" (list $ $name) }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $host }}]
  issuerRef: {name: {{ $name }}}
{{- else }}
{{- /* As in the original, every render makes a new CA, and nothing restarts the pod. */}}
{{- $ca := genCA $name 3650 }}
{{- $certificate := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $trust = dict "caBundle" (b64enc $ca.Cert) }}
---
apiVersion: v1
kind: Secret
{{ include "metadata" (list $ $name $secret) }}
type: kubernetes.io/tls
data:
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- $service := dict "name" $name "namespace" $namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "labels" (list $ $name) | nindent 4 }}
webhooks:
  {{- range $kind := list "accounting" "controller" "loginset" "nodeset" "restapi" "token" }}
  - name: {{ $kind }}-v1beta1.kb.io
    admissionReviewVersions: [v1]
    clientConfig: {{ merge (dict "service" (merge (dict "path" (print "/validate-slinky-slurm-net-v1beta1-" $kind)) $service)) $trust | toJson }}
    failurePolicy: {{ $.Values.webhook.validating.failurePolicy }}
    rules:
      - {apiGroups: [slinky.slurm.net], apiVersions: [v1beta1], resources: [{{ $kind }}s], operations: [CREATE, UPDATE], scope: Namespaced}
    sideEffects: None
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "labels" (list $ $name) | nindent 4 }}
webhooks:
  - name: podsbinding-v1.kb.io
    admissionReviewVersions: [v1]
    clientConfig: {{ merge (dict "service" (merge (dict "path" "/mutate--v1-binding") $service)) $trust | toJson }}
    failurePolicy: {{ .Values.webhook.mutating.failurePolicy }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ $namespace }}]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}
    sideEffects: None
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
{{- end }}
