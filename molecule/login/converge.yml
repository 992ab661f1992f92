---
- name: Use the role login alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_login:
      groups: [slurm-users]
  roles:
    - slipway.slurm.login
