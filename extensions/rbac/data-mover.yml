---
# By a ClusterRoleBinding, beside slipway-namespace-admin, for restore and migrate, which keep daemons stopped.
# An admission policy can refuse any write in any namespace, so bind it only for the length of such a run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-data-mover
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, create, patch, delete]
  # A migration sets the reclaim policy of the volumes that it leaves behind.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
