---
- name: Run slipway.slurm.release_jobs
  ansible.builtin.import_playbook: slipway.slurm.release_jobs
