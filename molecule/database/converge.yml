---
- name: Use the role database alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_database:
      backend: mariadb
      resources: {memory: 512Mi}
      conf: {PurgeJobAfter: 7months}
    slipway_nodes: []
  roles:
    - slipway.slurm.database
