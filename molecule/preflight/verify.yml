---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Check a description that names what is not there
      slipway.slurm.preflight:
        description: "{{ lookup('slipway.slurm.description') | combine({'storage': {'home': {'claim': 'absent'}}}) }}"
        inventory_name: "{{ inventory_hostname }}"
      register: result
      failed_when: result.findings | selectattr('id', 'eq', 'claim-missing') | length != 1
