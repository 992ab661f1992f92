---
requires_ansible: ">=2.19.0"
action_groups:
  slurm:
    - crd
    - release
    - resources
    - secret
    - wait
