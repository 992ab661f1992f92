{{- define "provider.cwdb" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cwdbclusters.data.coreweave.com}
spec:
  group: data.coreweave.com
  names: {kind: CWDBCluster, plural: cwdbclusters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cwdb-operator
  labels: &labels {app.kubernetes.io/name: cwdb-operator}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {name: manager, image: "sandbox.local/slurm:24.11"}
{{- end }}

{{- if .Values.cwdb }}{{ include "provider.cwdb" . }}{{ end }}
{{- if .Values.sunk.enabled }}
{{- if not (has .Values.schema (list "reference" "current")) }}{{ fail "schema must be reference or current" }}{{ end }}
{{- $schema := include "provider.schema" (eq .Values.schema "current") | fromYaml }}
{{- include "sunk.crd" (dict "group" "sunk.coreweave.com" "kind" "SunkCluster" "schema" $schema) }}
{{- include "sunk.crd" (dict "group" "compute.coreweave.com" "kind" "NodePool" "scope" "Cluster") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sunk-self-service
data:
  schema: {{ .Values.schema }}
  scimUrl: {{ quote .Values.scimUrl }}
{{- end }}
