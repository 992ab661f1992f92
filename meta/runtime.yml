---
requires_ansible: ">=2.19.0"
action_groups:
  slurm:
    - cluster
    - crd
    - preflight
    - release
    - resources
    - secret
    - sunk_cluster
    - wait
