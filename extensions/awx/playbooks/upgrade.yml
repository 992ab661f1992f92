---
- name: Run slipway.slurm.upgrade
  ansible.builtin.import_playbook: slipway.slurm.upgrade
