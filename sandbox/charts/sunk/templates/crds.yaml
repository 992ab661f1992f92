{{- define "sunk.crd" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower .kind }}s.{{ .group }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: {{ .group }}
  names: {kind: {{ .kind }}, plural: {{ lower .kind }}s}
  scope: {{ .scope | default "Namespaced" }}
  versions:
    - name: {{ .version | default "v1alpha1" }}
      served: true
      storage: true
      subresources:
        status: {}
        {{- if eq .kind "NodeSet" }}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.currentNumberScheduled}
        {{- end }}
      schema:
        openAPIV3Schema: {{ .schema | default (dict "type" "object" "x-kubernetes-preserve-unknown-fields" true) | toJson }}
{{- end }}

{{- include "sunk.crd" (dict "group" "sunk.coreweave.com" "kind" "NodeSet") }}
{{- if semverCompare ">=8.0.0" .Chart.Version }}
{{- include "sunk.crd" (dict "group" "sunk.coreweave.com" "kind" "SlurmCluster") }}
{{- end }}
