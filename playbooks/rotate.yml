---
- name: Rotate the Slurm clusters' credentials
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Replace the credentials
      slipway.slurm.rotate:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        credentials: "{{ slipway_rotate | default([]) }}"
