---
- name: Run slipway.slurm.verify
  ansible.builtin.import_playbook: slipway.slurm.verify
