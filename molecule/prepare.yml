---
- name: Have a cluster for the role to work on
  ansible.builtin.import_playbook: slipway.slurm.create
