---
- name: Run slipway.slurm.create
  ansible.builtin.import_playbook: slipway.slurm.create
