---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Run a check that must fail
      slipway.slurm.verify:
        description: "{{ lookup('slipway.slurm.description') | combine({'verify': failing}) }}"
        inventory_name: "{{ inventory_hostname }}"
      vars:
        failing:
          checks: [controller, custom]
          custom: [{name: never, where: worker, script: "false"}]
      register: result
      failed_when: result.checks | map(attribute='status') | list != ['passed', 'failed']
