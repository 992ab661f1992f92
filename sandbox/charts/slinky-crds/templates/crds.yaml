{{- /* Ordinary templates with no keep policy, as in the original: uninstalling removes every cluster. */}}
{{- range $kind := list "Accounting" "Controller" "LoginSet" "NodeSet" "RestApi" "Token" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower $kind }}s.slinky.slurm.net
spec:
  group: slinky.slurm.net
  names:
    kind: {{ $kind }}
    listKind: {{ $kind }}List
    plural: {{ lower $kind }}s
    singular: {{ lower $kind }}
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
      subresources:
        status: {}
        {{- if hasSuffix "Set" $kind }}
        scale:
          labelSelectorPath: .status.selector
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
        {{- end }}
{{- end }}
