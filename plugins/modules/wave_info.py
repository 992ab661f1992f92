DOCUMENTATION = r"""
module: wave_info
short_description: Check a Slurm cluster's description, and give its place in a fleet's waves
version_added: 0.1.0
description:
  - Needs no cluster, and runs on the controller. Fails for a mistake in the description or in a hook's file.
options:
  folders:
    description: Where a hook's relative path may start, before the working directory.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Find the cluster's wave and hooks
  slipway.slurm.wave_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: wave_result
"""

RETURN = r"""
place:
  description: C(rank), which is 0 for a canary and else the cluster's wave, and C(size). For M(slipway.slurm.fleet).
  returned: unless the arguments are at fault
  type: dict
hooks:
  description: The absolute path of each hook that is set.
  returned: with RV(place)
  type: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Outcome, Params, offline_task
from ..module_utils._cluster.description import read
from ..module_utils._core.findings import blockers
from ..module_utils._core.plan import Plan
from ..module_utils._engine.gate import allowed
from ..module_utils._features.fleet.hooks import locate
from ..module_utils._features.fleet.waves import CANARY
from ..module_utils._platforms import registry


def run(params: Params, context: Context) -> Outcome:
    description, unreadable = read(params["description"], params["inventory_name"], context.hide)
    hooks, hook_findings = locate(description.hooks, [*params["folders"], "."])
    findings = allowed(description, (*registry.check(description, unreadable), *hook_findings))
    place = {"rank": CANARY if description.canary else description.wave, "size": description.wave_size or ""}
    # The warnings come with the stage that they are about.
    return Outcome(Plan(findings=tuple(blockers(findings))), {"place": place, "hooks": hooks})


TASK = offline_task(run, {"folders": {"type": "list", "elements": "str", "default": []}})

if __name__ == "__main__":
    TASK.main()
