{{- /* Each of these takes (list $ NAME ...), where NAME is slurm-operator or slurm-operator-webhook. */}}

{{- define "selector" -}}
app.kubernetes.io/name: {{ index . 1 }}
app.kubernetes.io/instance: {{ (first .).Release.Name }}
{{- end }}

{{- define "labels" -}}
{{ include "selector" . }}
app.kubernetes.io/managed-by: Helm
app.kubernetes.io/part-of: slurm-operator
app.kubernetes.io/version: {{ quote (first .).Chart.AppVersion }}
helm.sh/chart: slurm-operator-{{ (first .).Chart.Version }}
{{- end }}

{{- define "metadata" -}}
metadata:
  name: {{ last . }}
  namespace: {{ (first .).Release.Namespace }}
  labels: {{- include "labels" . | nindent 4 }}
{{- end }}

{{- /* An account that may read ConfigMaps, and a Deployment. Takes (list $ NAME ACCOUNT VALUES CONTAINER VOLUMES). */}}
{{- define "program" }}
{{- $root := first . }}
{{- $name := index . 1 }}
{{- $account := index . 2 }}
{{- $values := index . 3 }}
{{- $image := printf "%s:%s" $values.image.repository ($values.image.tag | default $root.Chart.Version) }}
{{- if $values.image.digest }}{{ $image = printf "%s@%s" $values.image.repository $values.image.digest }}{{ end }}
{{- $container := merge (dict "image" $image) (index . 4) (pick $values "imagePullPolicy" "resources" "securityContext") }}
{{- $pod := dict "serviceAccountName" $account "containers" (list $container) "terminationGracePeriodSeconds" 5 }}
{{- range $key, $value := merge (pick $values "nodeSelector" "affinity" "tolerations") (pick $root.Values "imagePullSecrets" "priorityClassName") (dict "volumes" (index . 5) "securityContext" $values.podSecurityContext) }}
{{- if $value }}{{ $_ := set $pod $key $value }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "metadata" (list $root $name $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "metadata" (list $root $name $account) }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $account }}
  labels: {{- include "labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $root.Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
{{ include "metadata" (list $root $name) }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec: {{- toYaml $pod | nindent 6 }}
{{- end }}
