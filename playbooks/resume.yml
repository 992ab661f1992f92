---
- name: Resume Slurm nodes
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Resume the nodes that the drain playbook drained
      slipway.slurm.drain:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        nodes: "{{ slipway_drain_nodes | default(omit) }}"
        groups: "{{ slipway_drain_groups | default(omit) }}"
        state: resumed
