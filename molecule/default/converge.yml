---
- name: Use the role cluster alone
  hosts: slurm_clusters
  gather_facts: false
  roles:
    - slipway.slurm.cluster
