---
- name: Drain Slurm nodes
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Drain the nodes
      slipway.slurm.drain:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        nodes: "{{ slipway_drain_nodes | default(omit) }}"
        groups: "{{ slipway_drain_groups | default(omit) }}"
        reason: "{{ slipway_drain_reason | default(omit) }}"
        wait: "{{ slipway_drain_wait | default(omit) }}"
      when: lookup('slipway.slurm.check_names', 'drain_nodes', 'drain_groups')
