---
# AWX fills the injectors in, so they are !unsafe here.
controller_credential_types:
  - name: Slurm kubeconfig
    description: A kubeconfig, with a context for each Kubernetes cluster of the fleet.
    kind: cloud
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: !unsafe "{{ kubeconfig }}"
      env:
        K8S_AUTH_KUBECONFIG: !unsafe "{{ tower.filename }}"
        KUBECONFIG: !unsafe "{{ tower.filename }}"

  - name: Slurm SCIM
    description: The token for slipway_identity.scim.
    kind: cloud
    inputs:
      fields:
        - {id: token, label: Bearer token, type: string, secret: true}
      required: [token]
    injectors:
      env:
        SLIPWAY_SCIM_TOKEN: !unsafe "{{ token }}"

  - name: Slurm LDAP
    description: The password of slipway_identity.ldap.bind_dn.
    kind: cloud
    inputs:
      fields:
        - {id: password, label: Bind password, type: string, secret: true}
      required: [password]
    injectors:
      env:
        SLIPWAY_LDAP_PASSWORD: !unsafe "{{ password }}"

  - name: Slurm registry
    description: The password or token of slipway_charts.username.
    kind: cloud
    inputs:
      fields:
        - {id: password, label: Password or token, type: string, secret: true}
      required: [password]
    injectors:
      env:
        SLIPWAY_REGISTRY_PASSWORD: !unsafe "{{ password }}"

  - name: Slurm backups
    description: The key or the passphrase of slipway_backup, and the login of its bucket.
    kind: cloud
    inputs:
      fields:
        - id: key
          label: Key
          help_text: What age-keygen prints. Keep a copy elsewhere, since AWX never shows it again.
          type: string
          secret: true
          multiline: true
        - {id: passphrase, label: Passphrase, help_text: In place of a key., type: string, secret: true}
        - {id: access_key_id, label: S3 access key ID, type: string}
        - {id: secret_access_key, label: S3 secret access key, type: string, secret: true}
    injectors:
      env:
        SLIPWAY_BACKUP_KEY: !unsafe "{{ key }}"
        SLIPWAY_BACKUP_PASSPHRASE: !unsafe "{{ passphrase }}"
        SLIPWAY_S3_ACCESS_KEY_ID: !unsafe "{{ access_key_id }}"
        SLIPWAY_S3_SECRET_ACCESS_KEY: !unsafe "{{ secret_access_key }}"
