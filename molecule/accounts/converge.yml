---
- name: Use the role accounts alone
  hosts: slurm_clusters
  gather_facts: false
  vars:
    slipway_accounts:
      enforce: false
      qos:
        - {name: short, limits: {MaxWall: "30"}}
      accounts:
        - {name: physics, qos: [short], users: [alice]}
  roles:
    - slipway.slurm.accounts
