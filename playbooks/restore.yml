---
- name: Restore the Slurm clusters from their backups
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Restore
      ansible.builtin.import_role:
        name: slipway.slurm.backup
        tasks_from: restore
