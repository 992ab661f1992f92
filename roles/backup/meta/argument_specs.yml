---
argument_specs:
  main:
    short_description: Back up a Slurm cluster
    description:
      - Saves its accounting records, state, keys and values while it runs, and reads them back.
      - Every section is C(raw) here, so that the collection reports all mistakes together. C(docs/reference.md) has
        the whole description.
    options:
      slipway_platform:
        type: raw
        description: C(slinky), C(sunk) or C(sunkcluster). Required.
      slipway_version:
        type: raw
        description: The chart or SUNK release. Required.
      slipway_name:
        type: raw
        description: The cluster's name. Default is the host's.
      slipway_namespace:
        type: raw
        description: Its namespace.
      slipway_kubernetes:
        type: raw
        description: The connection.
      slipway_charts:
        type: raw
        description: Chart locations and their login.
      slipway_defaults:
        type: raw
        description: Sections that a fleet shares.
      slipway_allow:
        type: raw
        description: The hazards to accept.
      slipway_timeout:
        type: raw
        description: Seconds that any one wait may take.
      slipway_backup:
        type: raw
        description: Where backups go, and their key. Required.
  restore:
    short_description: Restore a Slurm cluster from a backup
    description:
      - Works on the running cluster or in an empty namespace, and first saves what it replaces.
      - Every section is C(raw) here, so that the collection reports all mistakes together. C(docs/reference.md) has
        the whole description.
    options:
      slipway_platform:
        type: raw
        description: C(slinky), C(sunk) or C(sunkcluster). Required.
      slipway_version:
        type: raw
        description: The chart or SUNK release. Required.
      slipway_name:
        type: raw
        description: The cluster's name. Default is the host's.
      slipway_namespace:
        type: raw
        description: Its namespace.
      slipway_kubernetes:
        type: raw
        description: The connection.
      slipway_charts:
        type: raw
        description: Chart locations and their login.
      slipway_defaults:
        type: raw
        description: Sections that a fleet shares.
      slipway_allow:
        type: raw
        description: The hazards to accept.
      slipway_timeout:
        type: raw
        description: Seconds that any one wait may take.
      slipway_backup:
        type: raw
        description: Where backups go, and their key. Required.
      slipway_restore_from:
        type: raw
        description: The backup's name, or C(latest). Required.
      slipway_confirm:
        type: raw
        description: The hosts that may be restored, by name. Required.
