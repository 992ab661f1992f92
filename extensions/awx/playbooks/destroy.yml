---
- name: Run slipway.slurm.destroy
  ansible.builtin.import_playbook: slipway.slurm.destroy
