---
- name: Use the role verify alone
  hosts: slurm_clusters
  gather_facts: false
  roles:
    - slipway.slurm.verify
