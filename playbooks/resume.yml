---
- name: Resume Slurm nodes
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Resume the nodes that the drain playbook drained
      slipway.slurm.drain:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        # A survey gives a blank answer as empty text, and its question says that this means every node.
        nodes: "{{ slipway_drain_nodes | default(omit, awx_job_id is defined) }}"
        groups: "{{ slipway_drain_groups | default(omit, awx_job_id is defined) }}"
        state: resumed
      when: lookup('slipway.slurm.check_names', 'drain_nodes', 'drain_groups')
