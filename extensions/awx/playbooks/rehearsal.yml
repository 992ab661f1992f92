---
- name: Run slipway.slurm.rehearsal
  ansible.builtin.import_playbook: slipway.slurm.rehearsal
