"""The options of modules that take a cluster's description."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  description:
    description:
      - The C(slipway_*) variables of a cluster, keyed without that prefix. C(docs/reference.md) lists them.
      - The lookup P(slipway.slurm.description#lookup) gathers them for the current host.
      - The connection is its section C(kubernetes), and the accepted hazards are its list C(allow).
    type: dict
    required: true
  inventory_name:
    description: The inventory's name for the cluster, which is the default of its C(name).
    type: str
    default: ""
"""
