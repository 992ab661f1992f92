DOCUMENTATION = r"""
module: drain
short_description: Take Slurm nodes out of service, or put them back
version_added: 0.1.0
description:
  - Drains nodes, groups or the whole cluster, and waits until no job runs on them.
  - Resumes only the nodes that it, a migration or an abandoned upgrade drained. Any other drain keeps its reason.
options:
  state:
    description: Whether the nodes take new jobs.
    type: str
    choices: [drained, resumed]
    default: drained
  nodes:
    description:
      - A Slurm host list, such as V(cpu-[0-3]), or V(ALL).
      - With neither this nor O(groups), every node. If one is given and together they name nothing, the task fails.
    type: raw
  groups:
    description: Node groups.
    type: list
    elements: str
  reason:
    description: Why, for those who read C(sinfo).
    type: str
    default: ""
  wait:
    description: Wait for the jobs to end, up to the description's C(timeout). The nodes stay drained either way.
    type: bool
    default: true
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Drain the GPU nodes and wait for their jobs
  slipway.slurm.drain:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    groups: [h100]
    reason: firmware
"""

RETURN = r"""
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

from ..module_utils._ansible.described_task import Context, Description, Operation, Params, described_task
from ..module_utils._cluster.context import running
from ..module_utils._features.drain.operation import Selection, drain, plan_drain, plan_resume


def run(params: Params, context: Context, description: Description) -> Operation:
    selection = Selection.of(params["nodes"], params["groups"])
    cluster = running(context, description)
    if params["state"] == "resumed":
        return drain(cluster, plan_resume(cluster, selection))
    return drain(cluster, plan_drain(cluster, selection, params["reason"].strip(), params["wait"]))


TASK = described_task(
    run,
    {
        "state": {"type": "str", "choices": ["drained", "resumed"], "default": "drained"},
        "nodes": {"type": "raw"},
        "groups": {"type": "list", "elements": "str"},
        "reason": {"type": "str", "default": ""},
        "wait": {"type": "bool", "default": True},
    },
    null_is_empty=("nodes", "groups"),
)

if __name__ == "__main__":
    TASK.main()
