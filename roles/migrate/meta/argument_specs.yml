---
argument_specs:
  main:
    short_description: Move a running Slurm cluster across what an upgrade refuses
    description:
      - Takes the cluster phase by phase to another major release, database backend or source of users, and verifies each.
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
      slipway_images:
        type: raw
        description: Images and their Slurm, Ubuntu and CUDA versions.
      slipway_operator:
        type: raw
        description: The CRDs and the operator.
      slipway_upgrade:
        type: raw
        description: The deadline, the requeue policy, and whether each phase is verified.
      slipway_backup:
        type: raw
        description: Where the backup goes, and its key.
      slipway_database:
        type: raw
        description: The accounting database to move to.
      slipway_identity:
        type: raw
        description: The source of users to move to.
      slipway_migrate:
        type: raw
        description: Where to stop, the 7.x release on the way and its charts, and whether to stage the protocol.
      slipway_migrate_action:
        type: raw
        description: C(forward), C(back) or C(clean_up). Default is C(forward).
      slipway_confirm:
        type: raw
        description: The hosts that may be changed.
      slipway_approved_plan:
        type: raw
        description: The plan whose changes the run may make.
