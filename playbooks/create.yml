---
- name: Create the Slurm clusters, or bring them to their descriptions
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  pre_tasks:
    - name: Check that clusters agree on their shared operator
      ansible.builtin.include_tasks: tasks/conflicts.yml
      when: ansible_play_hosts_all | length > 1
  roles:
    - slipway.slurm.cluster
    - slipway.slurm.accounts
