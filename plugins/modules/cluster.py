DOCUMENTATION = r"""
module: cluster
short_description: Create a Slurm cluster, or bring one to its description
version_added: 0.1.0
description:
  - Checks the description and Kubernetes, and reports every problem before the first write.
  - Installs the operator, the database, the identity settings and the cluster, then waits until Slurm answers and its
    nodes are usable.
  - Refuses a version change, and whatever would end a job or lose a record or a key.
options:
  part:
    description:
      - Apply only this section of the description. The others stay as they were last applied.
      - Before the cluster exists, this makes only what the part needs beside the release.
    type: str
    choices: [operator, database, identity, login]
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Converge the current host's cluster
  slipway.slurm.cluster:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"

- name: Create a small cluster with no inventory
  slipway.slurm.cluster:
    description:
      name: research
      platform: slinky
      version: "1.2.1"
      nodes:
        - {name: cpu, count: 2}
"""

RETURN = r"""
changes:
  description: Each object that changes, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Operation, Params, described_task
from ..module_utils._features.create.operation import create
from ..module_utils._features.create.planning import PARTS
from ..module_utils._platforms.base.interface import Part


def run(params: Params, context: Context, description: Description) -> Operation:
    return create(context, description, Part(params["part"]) if params["part"] else None)


_PART = {"type": "str", "choices": [part.value for part in PARTS]}
TASK = described_task(run, {"part": _PART}, whole=lambda params: not params["part"])

if __name__ == "__main__":
    TASK.main()
