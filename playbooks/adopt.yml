---
- name: Describe Slurm clusters that already run
  hosts: "{{ lookup('slipway.slurm.clusters', fallback='localhost') }}"
  gather_facts: false
  tasks:
    - name: Read the cluster and write its variables
      slipway.slurm.adopt:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        values_files: "{{ slipway_adopt_values | default([]) }}"
        plugin_fields: "{{ slipway_adopt_plugin_fields | default(omit) }}"
        overwrite: "{{ slipway_adopt_overwrite | default(omit) }}"
      register: slipway_adopt_result

    - name: Say what a first create would change
      ansible.builtin.debug:
        msg: "{{ slipway_adopt_result.text }}"
