---
- name: Run slipway.slurm.drain
  ansible.builtin.import_playbook: slipway.slurm.drain
