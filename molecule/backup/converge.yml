---
- name: Use the role backup alone
  hosts: slurm_clusters
  gather_facts: false
  vars_files: [vars.yml]
  roles:
    - slipway.slurm.backup
