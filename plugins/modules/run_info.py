DOCUMENTATION = r"""
module: run_info
short_description: Say whether a Slurm cluster needs create, upgrade or migrate
version_added: 0.1.0
description:
  - Compares the description with what runs, in a few reads. M(slipway.slurm.plan) also says what would change.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Ask what the cluster needs
  slipway.slurm.run_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: run_result
"""

RETURN = r"""
run:
  description: C(create), C(upgrade) or C(migrate). An unchanged cluster needs C(create), which then writes nothing.
  returned: success
  type: str
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._cluster.context import observe
from ..module_utils._features.plan.preview import needed_run


def run(params: Params, context: Context, description: Description) -> Outcome:
    return Outcome(values={"run": needed_run(observe(context, description))})


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
