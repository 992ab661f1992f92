---
- name: Back up the Slurm clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  roles:
    - slipway.slurm.backup
