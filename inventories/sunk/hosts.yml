---
# Keep the vault_ variables in a Vault file, such as group_vars/slurm_clusters/vault.yml.
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    slurm:
      slipway_platform: sunk
      slipway_version: "8.3.0"
      slipway_charts:
        username: admin@example.org
        password: "{{ vault_coreweave_token }}"
      slipway_nodes:
        - {name: cpu, count: 2, definitions: [epyc]}
        - {name: rtx, count: 4, definitions: [rtxp6000-8x], pyxis: true}
        - {name: gb300, count: 18, definitions: [gb300-4x], pyxis: true}
      slipway_partitions:
        - {name: batch, nodes: [cpu, rtx], default: true, max_time: "2-00:00:00"}
        - {name: train, nodes: [gb300]}
      slipway_storage:
        storage_class: shared-vast
        home: {size: 1Ti}
      slipway_identity:
        sudo_groups: [hpc-admins]
        scim:
          url: https://api.coreweave.com/scim/ORGANIZATION
          token: "{{ vault_scim_token }}"
      slipway_database: {backend: moco, size: 128Gi}
      slipway_login:
        groups:
          - {name: slurm-users, user_pods: false}
          - {name: hpc-admins, group_pods: false, members: 3}
        user_pods:
          resources: {cpu: 1, memory: 2Gi}
          service:
            annotations: {service.beta.kubernetes.io/external-hostname: "%s.login.example.org"}
