---
requires_ansible: ">=2.19.0"
action_groups:
  slurm:
    - backup
    - cluster
    - crd
    - directory_info
    - preflight
    - release
    - resources
    - restore
    - secret
    - sunk_cluster
    - wait
