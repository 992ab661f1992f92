---
- name: Use the role migrate alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_version: "8.0.0"
    slipway_confirm: [old]
    slipway_backup:
      folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backups"
      passphrase: only-for-this-scenario
  roles:
    - slipway.slurm.migrate
