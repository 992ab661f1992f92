---
# By a RoleBinding in the cluster's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-namespace-admin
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
  - apiGroups: [slinky.slurm.net, sunk.coreweave.com, moco.cybozu.com]
    resources: ["*"]
    verbs: *write
  - apiGroups: [data.coreweave.com]
    resources: [cwdbclusters]
    verbs: *write
  # Slurm and its database are asked through commands in their pods.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Why a pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
