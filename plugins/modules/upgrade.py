DOCUMENTATION = r"""
module: upgrade
short_description: Move a running Slurm cluster to the described versions
version_added: 0.1.0
description:
  - Checks the path and takes a backup. Then moves the CRDs, the operator, slurmdbd, slurmctld, the workers and the
    login pods, one stage at a time wherever the platform allows, and verifies the cluster.
  - Workers roll once they are idle, a canary first. No job is ended unless C(upgrade.requeue) says so.
  - A run that is killed, fails or reaches C(upgrade.deadline) is finished by the next one.
  - Changes nothing where the releases and Slurm images are already as described.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Upgrade the current host's cluster
  slipway.slurm.upgrade:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"

- name: Upgrade within two hours, and requeue what still runs on a node after half an hour
  slipway.slurm.upgrade:
    description:
      name: research
      platform: slinky
      version: "1.2.1"
      nodes:
        - {name: cpu, count: 8}
      backup:
        folder: /srv/backups
        key_secret: backup-key
      upgrade:
        deadline: 7200
        requeue: {after: 1800}
"""

RETURN = r"""
changes:
  description:
    - Each change, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail), which starts with its stage.
    - An object is listed once for each stage that changes it.
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
stages:
  description: The stages that this run began, or in check mode would, in order.
  returned: when the description is valid
  type: list
  elements: str
  sample: [backup, hold, crds, operator, chart, slurmdbd, slurmctld, canary, workers, login, verify]
backup:
  description: The name of the backup from before the upgrade, for C(slipway_restore_from). Empty if there is none.
  returned: when the description is valid
  type: str
requeued:
  description: The IDs of the jobs that this run requeued. Those that SUNK requeues by its own setting are not listed.
  returned: when the description is valid
  type: list
  elements: str
checks:
  description: The checks of M(slipway.slurm.verify).
  returned: when this run verified the cluster
  type: list
  elements: dict
cluster:
  description: The cluster as M(slipway.slurm.verify) describes it.
  returned: when this run verified the cluster
  type: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task, outcome_of
from ..module_utils._cluster.context import observe
from ..module_utils._engine.runner import run_operation
from ..module_utils._features.upgrade.operation import upgrade
from ..module_utils._features.upgrade.steps import returned_values


def run(params: Params, context: Context, description: Description) -> Outcome:
    result = run_operation(upgrade(observe(context, description)))
    if not (result.started or context.check_mode):  # A run that was refused has begun no stage.
        result.changes.clear()
    return outcome_of(result, returned_values(result))


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
