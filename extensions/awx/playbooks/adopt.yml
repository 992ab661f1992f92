---
- name: Run slipway.slurm.adopt
  ansible.builtin.import_playbook: slipway.slurm.adopt
