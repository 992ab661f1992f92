DOCUMENTATION = r"""
module: migrate
short_description: Move a running Slurm cluster across what an upgrade refuses
version_added: 0.1.0
description:
  - Works out the phases from the last description applied to this one. They are SUNK 6.x to 7.x, a move to another
    database backend, a move to another source of users, and SUNK 7.x to 8.x.
  - Each phase is verified before the next, and C(migrate.stop_after) ends the run after any.
  - A run that is killed or fails is finished by the next one. What a phase leaves behind stays until the clean-up.
  - Changes nothing where no phase is needed.
options:
  action:
    description:
      - V(forward) migrates.
      - V(back) rolls back an unfinished phase, or the step to SUNK 8.x until its clean-up.
      - V(clean_up) deletes the old claims, databases and keys that the cluster does not use.
    type: str
    choices: [forward, back, clean_up]
    default: forward
  confirm:
    description: The hosts that may be changed. It must hold O(inventory_name), or with none the cluster's name.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Migrate the current host's cluster
  slipway.slurm.migrate:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    confirm: [research]

- name: Delete what the migration left behind
  slipway.slurm.migrate:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    confirm: [research]
    action: clean_up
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
legs:
  description:
    - The phases, in order. Each has C(name), C(summary), C(downtime), C(way_back), C(backup), C(facts) about what
      it compared, and a C(state) of V(planned), V(done) or V(failed).
  returned: when the description is valid
  type: list
  elements: dict
checks:
  description: The checks of M(slipway.slurm.verify) after the last phase.
  returned: when this run verified the cluster
  type: list
  elements: dict
cluster:
  description: The cluster as M(slipway.slurm.verify) describes it.
  returned: when this run verified the cluster
  type: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task, outcome_of
from ..module_utils._engine.gate import CONFIRM_OPTION, confirmation
from ..module_utils._engine.runner import run_operation
from ..module_utils._features.migrate.clean_up import clean_up
from ..module_utils._features.migrate.operation import plan_migration
from ..module_utils._features.migrate.planning import find_migration
from ..module_utils._features.migrate.rollback import roll_back


def run(params: Params, context: Context, description: Description) -> Outcome:
    unconfirmed = confirmation("migrate", description, params)
    if params["action"] == "forward":
        planned = plan_migration(context, description, find_migration(context, description))
        result = run_operation(planned.operation(unconfirmed))
        return Outcome(planned.outcome(result), {"legs": planned.legs(result), **planned.report}, changed=result.wrote)
    if params["action"] == "back":
        result = roll_back(context, description, unconfirmed)
    else:
        result = run_operation(clean_up(context, description, unconfirmed))
    return outcome_of(result, {"legs": []})


_ACTION = {"type": "str", "choices": ["forward", "back", "clean_up"], "default": "forward"}
TASK = described_task(run, {"action": _ACTION, **CONFIRM_OPTION})

if __name__ == "__main__":
    TASK.main()
