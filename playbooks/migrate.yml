---
- name: Migrate the Slurm clusters to their descriptions
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  roles:
    - slipway.slurm.migrate
