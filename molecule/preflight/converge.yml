---
- name: Use the role preflight alone
  hosts: slurm_clusters
  gather_facts: false
  roles:
    - slipway.slurm.preflight
