---
- name: Run slipway.slurm.render
  ansible.builtin.import_playbook: slipway.slurm.render
