---
# By a ClusterRoleBinding. With escalate and bind it can grant itself anything: guard it as you do cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-operator-installer
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: &write [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: *write
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: *write
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: *write
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: *write
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: *write
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: *write
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: *write
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules, servicemonitors]
    verbs: *write
  - apiGroups: [operator.victoriametrics.com]
    resources: [vmpodscrapes]
    verbs: *write
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: *write
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: *write
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: *write
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: *write
  # An operator's chart grants it more than this role holds.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, roles]
    verbs: [escalate, bind]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # A dry run of one proves that Slinky's webhook answers.
  - apiGroups: [slinky.slurm.net]
    resources: [restapis]
    verbs: [create]
