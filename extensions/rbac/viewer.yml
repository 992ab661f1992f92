---
# For every account, by a ClusterRoleBinding: what preflight reads outside a cluster's namespace. It has no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-viewer
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: &read [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: *read
  # What an operator's release holds outside its namespace.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: *read
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: *read
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: *read
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: *read
  # The operators, and the other clusters that they serve.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: *read
  - apiGroups: [slinky.slurm.net, sunk.coreweave.com, moco.cybozu.com]
    resources: ["*"]
    verbs: *read
  - apiGroups: [compute.coreweave.com]
    resources: [nodepools]
    verbs: *read
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    verbs: *read
