# mysql.enabled, moco.enabled, sssdContainer.enabled and nsscache.enabled default by version: see cluster.yaml.
global:
  nodeSelector:
    affinity: [{key: node.coreweave.cloud/class, operator: In, values: [cpu]}]
controller:
  stateVolume: {size: 32Gi, storageClassName: shared-vast}
accounting:
  enabled: true
  external: {enabled: false}
  externalDB: {enabled: false}
moco:
  migration: {enabled: false}
  mysqlCluster:
    replicas: 1
    auth: {}
mysql:
  auth: {}
rest: {enabled: false}
scheduler: {enabled: false}
login:
  enabled: true
  replicas: 1
  resources: {requests: {cpu: "4", memory: 8Gi}}
  individualResources: {requests: {cpu: 500m, memory: 300Mi}}
  service: {enabled: true, type: LoadBalancer, externalTrafficPolicy: Local}
slurm-login:
  enabled: false
  directoryCache: {selectGroups: []}
sssdContainer: {}
nsscache:
  cronJobSchedule: "* * * * *"
  slurmUserProvisioning: {enabled: true, defaultSlurmAccount: cw-sup}
compute:
  nodes: {}
  maxUnavailable: 10%
  reservedMemory: 4Gi
  ssh: {enabled: false}
  pyxis: {enabled: false}
  partitions: {}
  autoPartition: {enabled: true}
slurmConfig: {}
