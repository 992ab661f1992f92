---
- name: Create the Slurm clusters, or bring them to their descriptions
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  roles:
    - slipway.slurm.cluster
    - slipway.slurm.accounts
