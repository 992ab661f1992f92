---
- name: Render the Slurm clusters' files
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    # It needs no cluster, so it needs no bastion either.
    - name: Check the description and write its files
      slipway.slurm.render:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
      vars:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
