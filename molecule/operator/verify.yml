---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: See that the operator runs at the described version
      slipway.slurm.wait:
        targets:
          - api_version: apps/v1
            kind: Deployment
            name: slurm-operator
            namespace: slinky
            expression: metadata.labels."helm.sh/chart" == 'slurm-operator-1.2.1' && status.availableReplicas == `1`
        timeout: 10
