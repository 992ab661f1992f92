---
- name: Run slipway.slurm.site
  ansible.builtin.import_playbook: slipway.slurm.site
