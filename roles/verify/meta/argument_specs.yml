---
argument_specs:
  main:
    short_description: Prove that a Slurm cluster works, as its users would
    description:
      - Runs the checks side by side, and fails if one fails or cannot run. Leaves no job and no file behind.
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
      slipway_verify:
        type: raw
        description: What to check, and as whom.
