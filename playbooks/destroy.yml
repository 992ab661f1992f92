---
- name: Destroy the Slurm clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Remove the cluster, and the data that slipway_purge names
      slipway.slurm.destroy:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        confirm: "{{ slipway_confirm | default([]) }}"
        purge: "{{ slipway_purge | default([]) }}"
      register: destroy_result

    - name: List what goes and what stays
      ansible.builtin.debug:
        msg: "{{ destroy_result.text }}"
