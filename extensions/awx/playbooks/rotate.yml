---
- name: Run slipway.slurm.rotate
  ansible.builtin.import_playbook: slipway.slurm.rotate
