---
slipway_backup:
  folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backups"
  passphrase: only-for-this-scenario
