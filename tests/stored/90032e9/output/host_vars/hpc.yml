---
slipway_platform: slinky
slipway_version: 1.1.2
slipway_name: hpc
slipway_namespace: hpc
slipway_charts:
  repository: http://charts.sandbox.test/slinky
slipway_keys:
  slurm_secret:
    name: hpc-auth-slurm
  jwt_secret:
    name: hpc-auth-jwt
slipway_nodes:
- name: cpu
  count: 2
  cpu: '2'
  memory: 1Gi
slipway_partitions:
- name: all
  default: true
  conf:
    State: UP
slipway_storage:
  state:
    size: 4Gi
slipway_identity:
  sssd_secret:
    name: hpc-sssd
slipway_database:
  backend: mariadb
  size: 8Gi
  storage_class: standard
  resources:
    cpu: '1'
    memory: 512Mi
slipway_login:
  root_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGb0Qz9m2m1o7Ck0bBq3XzQ2a9Yw5Jt8u1rVxw3sLd4e admin@example.org
slipway_allow:
- node-capacity
- cgroup-v1
slipway_timeout: 400

# What keeps the first run from restarting anything. docs/adopt.md says when each part can go.
slipway_adopted:
  version: 1.1.2
  format: 2
