---
- name: Upgrade the Slurm clusters to their described versions
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  roles:
    - slipway.slurm.upgrade
