---
- name: Use the role identity alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_identity:
      sudo_groups: [hpc-admins]
  roles:
    - slipway.slurm.identity
