---
- name: Run slipway.slurm.migrate
  ansible.builtin.import_playbook: slipway.slurm.migrate
