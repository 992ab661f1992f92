---
# The demo's cluster. Only the chart location and the two accepted hazards are particular to the sandbox.
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    slipway_charts:
      repository: http://charts.sandbox.test/slinky
    slipway_allow: [node-capacity, cgroup-v1]
  hosts:
    demo:
      slipway_platform: slinky
      slipway_version: "1.2.1"
      slipway_nodes:
        - {name: cpu, count: 2, cpu: 2, memory: 1Gi}
      slipway_storage:
        home: {size: 1Gi}
      slipway_database:
        backend: mariadb
        resources: {memory: 512Mi}
