---
argument_specs:
  main:
    short_description: Move a running Slurm cluster to the described versions
    description:
      - Takes a backup, moves one daemon at a time with a health gate after each, and verifies the cluster.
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
        description: The budget of unavailable nodes, the deadline and the requeue policy.
      slipway_backup:
        type: raw
        description: Where the backup goes, and its key.
