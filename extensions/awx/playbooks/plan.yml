---
- name: Run slipway.slurm.plan
  ansible.builtin.import_playbook: slipway.slurm.plan
