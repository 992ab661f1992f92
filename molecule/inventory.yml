---
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    mol:
      slipway_platform: slinky
      slipway_version: "1.2.1"
      slipway_namespace: mol
      slipway_charts:
        repository: http://charts.sandbox.test/slinky
      slipway_allow: [node-capacity, cgroup-v1]
      slipway_nodes:
        - {name: cpu, count: 1, memory: 1Gi}
      slipway_database:
        backend: mariadb
        resources: {memory: 512Mi}
