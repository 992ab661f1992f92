---
# By a RoleBinding in each cluster's namespace, and in the operator's if the description manages it.
# It writes nothing, but it reads Secrets: Helm keeps its releases in them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-planner
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: &read [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: *read
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: *read
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: *read
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: *read
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: *read
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: *read
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: *read
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors, prometheusrules, servicemonitors]
    verbs: *read
  - apiGroups: [operator.victoriametrics.com]
    resources: [vmpodscrapes]
    verbs: *read
  - apiGroups: [slinky.slurm.net, sunk.coreweave.com, moco.cybozu.com]
    resources: ["*"]
    verbs: *read
  - apiGroups: [data.coreweave.com]
    resources: [cwdbclusters]
    verbs: *read
