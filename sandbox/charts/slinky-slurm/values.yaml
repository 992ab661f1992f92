imagePullPolicy: IfNotPresent
priorityClass: {enabled: false, create: false, name: slurm-system-critical, value: 1000000000}
slurmKey: {create: true}
jwtKey: {create: true}
controller:
  inplaceReconfigure: false
  slurmctld:
    image: {repository: ghcr.io/slinkyproject/slurmctld, tag: 26.05-ubuntu26.04}
  reconfigure:
    image: {repository: ghcr.io/slinkyproject/slurmctld, tag: 26.05-ubuntu26.04}
  logfile:
    image: {repository: docker.io/library/alpine, tag: latest}
  metrics: {enabled: false}
  persistence:
    enabled: true
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 4Gi}
  podSpec:
    nodeSelector: {kubernetes.io/os: linux}
restapi:
  replicas: 1
  slurmrestd:
    image: {repository: ghcr.io/slinkyproject/slurmrestd, tag: 26.05-ubuntu26.04}
  podSpec:
    nodeSelector: {kubernetes.io/os: linux}
accounting:
  enabled: false
  externalConfig: {host: slurmdbd.example.com}
  slurmdbd:
    image: {repository: ghcr.io/slinkyproject/slurmdbd, tag: 26.05-ubuntu26.04}
  storageConfig:
    host: mariadb
    port: 3306
    database: slurm_acct_db
    username: slurm
    passwordKeyRef: {name: mariadb-password, key: password}
  podSpec:
    nodeSelector: {kubernetes.io/os: linux}
sssd:
  conf: |
    [sssd]
    services = nss,pam
    domains = DEFAULT
    [domain/DEFAULT]
    id_provider = proxy
    proxy_lib_name = files
    proxy_pam_target = sssd-shadowutils
loginsets: {}
loginsetDefaults:
  enabled: true
  replicas: 1
  login:
    image: {repository: ghcr.io/slinkyproject/login, tag: 26.05-ubuntu26.04}
    securityContext: {privileged: false}
  initconf:
    image: {repository: docker.io/library/alpine, tag: latest}
  podSpec:
    nodeSelector: {kubernetes.io/os: linux}
  service:
    spec: {type: LoadBalancer}
nodesets: {}
nodesetDefaults:
  enabled: true
  scalingMode: StatefulSet
  replicas: 1
  ordinalPadding: 0
  workloadDisruptionProtection: true
  slurmd:
    image: {repository: ghcr.io/slinkyproject/slurmd, tag: 26.05-ubuntu26.04}
  logfile:
    image: {repository: docker.io/library/alpine, tag: latest}
  partition: {enabled: false}
  ssh: {enabled: false}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%}
  podSpec:
    nodeSelector: {kubernetes.io/os: linux}
  oversubscribeNode: false
  pinToNode: false
  pruneSlurmNodeRecords: Never
partitions:
  all:
    enabled: false
    nodesets: [ALL]
    configMap: {Default: "YES", MaxTime: UNLIMITED}
