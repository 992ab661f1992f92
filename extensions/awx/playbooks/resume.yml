---
- name: Run slipway.slurm.resume
  ansible.builtin.import_playbook: slipway.slurm.resume
