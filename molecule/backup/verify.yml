---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Have a restore read the whole backup
      slipway.slurm.restore:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        backup: latest
        confirm: [mol]
      check_mode: true
      register: result
      failed_when: result is failed or not result.backup
