DOCUMENTATION = r"""
module: plan
short_description: Say what a run would change in a Slurm cluster, and what that costs
version_added: 0.1.0
description:
  - Lists each change with its impact, the nodes that would roll or go, the jobs and users on them, the capacity
    lost, and what cannot be undone.
  - Persists nothing, and never reports a change of its own. It fails where the run would be refused.
options:
  fail_on_drift:
    description: Fail if anything would change.
    type: bool
    default: false
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Fail if the cluster differs from its description
  slipway.slurm.plan:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    fail_on_drift: true
"""

RETURN = r"""
run:
  description: The playbook that would make the changes.
  returned: unless the description or the connection is at fault
  type: str
cost:
  description:
    - C(rolling_nodes), C(leaving_nodes), C(jobs), C(users), C(longest_time_left), C(out_at_once), C(capacity_lost)
      and C(irreversible).
  returned: with RV(run)
  type: dict
legs:
  description: The phases of a migration, as M(slipway.slurm.migrate) returns them. Empty for any other run.
  returned: unless the description or the connection is at fault
  type: list
  elements: dict
fingerprint:
  description: What a later run takes as C(approved_plan) in its description.
  returned: with RV(run)
  type: str
text:
  description: The plan in words, a line an item.
  returned: with RV(run)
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

from dataclasses import replace

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._core.findings import Id, blocker
from ..module_utils._features.plan.preview import plan_report


def run(params: Params, context: Context, description: Description) -> Outcome:
    context.check_mode = True
    report = plan_report(context, description)
    plan, text = report.plan, list(report.lines())
    if params["fail_on_drift"] and plan.changes:
        drift = blocker(Id.DRIFT, "slipway_fail_on_drift", text[0], f"Run {report.run}, or correct the description.")
        plan = replace(plan, findings=(drift, *plan.findings))
    context.progress("\n".join(text))
    values = {"run": report.run, "cost": report.cost.as_dict(), "fingerprint": report.fingerprint, "text": text}
    return Outcome(plan, {**values, "legs": list(report.legs), "changed": False})


TASK = described_task(run, {"fail_on_drift": {"type": "bool", "default": False}})

if __name__ == "__main__":
    TASK.main()
