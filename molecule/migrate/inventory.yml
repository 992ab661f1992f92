---
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    old:
      slipway_platform: sunk
      slipway_version: "7.6.1"
      slipway_namespace: old
      slipway_charts:
        repository: http://charts.sandbox.test/sunk
      slipway_allow: [node-capacity, cgroup-v1]
      slipway_nodes:
        - {name: cpu, count: 1}
      slipway_login:
        enabled: false
