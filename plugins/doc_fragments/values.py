"""Options that the migrate_values module and filter share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  target:
    description: The SUNK release to convert to, from 8.0 to 8.3.
    type: str
    default: 8.0.0
  release:
    description: The Helm release of the C(slurm) chart. The scheduler's 7.x name is made from it.
    type: str
    default: slurm
  namespace:
    description: That release's namespace.
    type: str
    default: tenant-slurm
  login_groups:
    description: The directory groups whose members get login pods. SUNK 8.x runs no login pod without one.
    type: list
    elements: str
    default: []
  keep_behaviour:
    description: Whether to pin each changed default to its 7.x value. If not, each change is reported.
    type: bool
    default: true
  chart:
    description: The chart that the values are for, V(slurm) or V(sunk). V(auto) tells by their keys.
    type: str
    default: auto
  major:
    description:
      - The SUNK major that the values are for, V(7) or V(8). V(auto) tells by their keys.
      - Values for 8.x come back unchanged, and are checked for leftover 7.x keys.
    type: str
    default: auto
  key:
    description: The key that an umbrella chart keeps the values under, if it is not found without help.
    type: str
    default: ""
requirements:
  - cronsim
  - PyYAML
"""
