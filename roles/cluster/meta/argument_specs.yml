---
argument_specs:
  main:
    short_description: Create a Slurm cluster, or bring one to its description
    description:
      - Does the work of the roles preflight, operator, database, identity and login too, as one release revision.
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
      slipway_operator:
        type: raw
        description: The CRDs and the operator.
      slipway_database:
        type: raw
        description: The accounting database.
      slipway_identity:
        type: raw
        description: Users and groups.
      slipway_login:
        type: raw
        description: Login pods.
      slipway_nodes:
        type: raw
        description: Node groups.
      slipway_partitions:
        type: raw
        description: Partitions.
      slipway_storage:
        type: raw
        description: State, home and shared volumes.
      slipway_images:
        type: raw
        description: Images and their versions.
      slipway_slurm_conf:
        type: raw
        description: Keys for slurm.conf.
      slipway_overrides:
        type: raw
        description: Raw chart values or spec fields, merged last.
