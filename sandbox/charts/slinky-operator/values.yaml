imagePullSecrets: []
crds:
  enabled: false
operator:
  enabled: true
  replicas: 1
  imagePullPolicy: IfNotPresent
  image:
    repository: ghcr.io/slinkyproject/slurm-operator
webhook:
  enabled: true
  replicas: 1
  imagePullPolicy: IfNotPresent
  image:
    repository: ghcr.io/slinkyproject/slurm-operator-webhook
  timeoutSeconds: 10
  validating:
    failurePolicy: Fail
  mutating:
    failurePolicy: Ignore
certManager:
  enabled: true
  secretName: slurm-operator-webhook-ca
