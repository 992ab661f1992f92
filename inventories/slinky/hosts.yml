---
# Keep vault_ldap_password in a Vault file, such as group_vars/slurm_clusters/vault.yml.
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    research:
      slipway_platform: slinky
      slipway_version: "1.2.1"
      slipway_namespace: research
      slipway_nodes:
        - {name: cpu, count: 8, cpu: 32, memory: 120Gi}
        - name: h100
          count: 4
          cpu: 96
          memory: 900Gi
          gpus: 8
          gpu_type: h100
          runtime_class: nvidia
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      slipway_partitions:
        - {name: batch, nodes: [cpu], default: true, max_time: "2-00:00:00"}
        - {name: gpu, nodes: [h100], max_time: "7-00:00:00"}
      slipway_storage:
        home: {claim: home}
      slipway_identity:
        sudo_groups: [hpc-admins]
        ca_secret: ldap-ca
        ldap:
          uri: ldaps://ldap.example.org
          base: dc=example,dc=org
          bind_dn: cn=reader,dc=example,dc=org
          bind_password: "{{ vault_ldap_password }}"
      slipway_database: {backend: mariadb}
      slipway_login:
        groups: [slurm-users, hpc-admins]
        service: {type: LoadBalancer, source_ranges: [192.0.2.0/24]}
