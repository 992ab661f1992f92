---
- name: Destroy the Slurm clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Remove the cluster, and keep its data
      slipway.slurm.destroy:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        confirm: "{{ slipway_confirm | default([]) }}"
        purge: "{{ slipway_purge | default([]) }}"
