---
# Keep vault_scim_token in a Vault file, such as group_vars/slurm_clusters/vault.yml.
slurm_clusters:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    training:
      slipway_platform: sunkcluster
      slipway_version: "8.0.0"
      slipway_nodes:
        - {name: control, count: 2, instance_type: cd-gp-a192-genoa, control_plane: true}
        - {name: h100, count: 4, instance_type: gd-8xh100ib-i128}
      slipway_storage:
        home: {size: 1Ti}
        shared:
          - {path: /mnt/data, size: 10Ti}
      slipway_identity:
        sudo_groups: [hpc-admins]
        scim:
          token: "{{ vault_scim_token }}"
      slipway_login:
        groups:
          - {name: slurm-users, user_pods: false, group_pods: true}
          - {name: hpc-admins, user_pods: true, group_pods: false, members: 3}
        resources: {cpu: 4, memory: 8Gi}
      slipway_s6:
        - {name: tools, type: oneshot, targets: [login, compute], packages: [jq tmux]}
