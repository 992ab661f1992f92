---
- name: Use the role upgrade alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_images:
      accounting: sandbox.local/slurm:26.05
      worker: sandbox.local/slurm:26.05
    slipway_backup:
      folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backups"
      passphrase: only-for-this-scenario
  roles:
    - slipway.slurm.upgrade
