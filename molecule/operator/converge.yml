---
- name: Use the role operator alone
  hosts: slurm_clusters
  gather_facts: false
  roles:
    - slipway.slurm.operator
