DOCUMENTATION = r"""
module: destroy
short_description: Remove a Slurm cluster, and keep its data unless that is purged
version_added: 0.1.0
description:
  - Drains the nodes, refuses running jobs, and deletes the cluster's daemons.
  - Keeps its claims, database, keys and namespace, the CRDs, and an operator that others use, so that
    M(slipway.slurm.cluster) picks up where it left off.
options:
  confirm:
    description: The clusters that may be destroyed, by O(inventory_name). Check mode needs none.
    type: list
    elements: str
    default: []
  purge:
    description:
      - What to delete as well, from V(claims), V(keys), V(namespace), V(operator) and V(crds).
      - A single claim or key is named as C(Kind/name). A claim that the description only names is never deleted.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Remove the cluster
  slipway.slurm.destroy:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    confirm: [research]
"""

RETURN = r"""
text:
  description: What goes and what stays, with what each volume holds. The same in check mode.
  returned: when the cluster was read
  type: list
  elements: str
changes:
  description: Each change, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task, outcome_of
from ..module_utils._engine.gate import CONFIRM_OPTION, confirmation
from ..module_utils._features.destroy.operation import destroy


def run(params: Params, context: Context, description: Description) -> Outcome:
    purge = [entry.strip() for entry in params["purge"] if entry.strip()]
    result, text = destroy(context, description, purge, confirmation("destroy", description, params))
    return outcome_of(result, {"text": text})


TASK = described_task(run, {"purge": {"type": "list", "elements": "str", "default": []}, **CONFIRM_OPTION})

if __name__ == "__main__":
    TASK.main()
