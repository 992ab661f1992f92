---
- name: Run slipway.slurm.migrate_values
  ansible.builtin.import_playbook: slipway.slurm.migrate_values
