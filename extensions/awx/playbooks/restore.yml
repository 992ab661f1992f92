---
- name: Run slipway.slurm.restore
  ansible.builtin.import_playbook: slipway.slurm.restore
