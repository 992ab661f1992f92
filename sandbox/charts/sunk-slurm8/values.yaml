accounting:
  database:
    backend: moco
    storageLoc: slurm_acct_db
    storagePort: 3306
  config: {}
database:
  mysqlCluster:
    replicas: 1
    persistence: {size: 512Gi}
controller:
  stateVolume: {size: 32Gi}
compute:
  nodes: {}
  cudaVersion: "13.0"
  maxUnavailable: 10%
  lowProfileRequests: true
  reservedMemory: 4Gi
  ssh: {enabled: true}
  pyxis: {enabled: true}
login:
  groups: []
nsscache:
  enabled: true
  fetchInterval: 60
  defaultShell: /bin/bash
  overrideHomeDirectory: /mnt/home/%%u
  slurmUserProvisioning: {enabled: true, defaultSlurmAccount: cw-sup}
partitions:
  all: {enabled: true}
  auto: {enabled: true}
rest: {enabled: false}
scheduler: {enabled: false}
syncer: {}
cleanupCompleting: {enabled: true}
slurmConfig: {}
storage: []
slurmCluster:
  spec:
    priorityClassName: sunk-control-plane
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: node.coreweave.cloud/class, operator: In, values: [cpu]}]
