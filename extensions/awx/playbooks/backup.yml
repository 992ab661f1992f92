---
- name: Run slipway.slurm.backup
  ansible.builtin.import_playbook: slipway.slurm.backup
