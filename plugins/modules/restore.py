DOCUMENTATION = r"""
module: restore
short_description: Put a backup into a Slurm cluster, or build the cluster from one
version_added: 0.1.0
description:
  - Reads the whole backup and compares versions before it touches anything, and backs up what it will replace.
  - Brings the cluster to its description, in an empty namespace too. slurmctld and slurmdbd cannot start until their
    data is in place.
  - Holds each job that may have run since the backup. M(slipway.slurm.release_jobs) releases them.
  - A run that was interrupted goes on where it stopped. One that has finished would restore again.
  - Needs Kubernetes 1.30 or later.
options:
  backup:
    description: The backup's name, or V(latest). Without it, the module fails and lists the newest.
    type: str
    default: ""
  confirm:
    description: The hosts that may be restored. It must hold O(inventory_name), or without that the cluster's name.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Restore the newest backup of the cluster research
  slipway.slurm.restore:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    backup: latest
    confirm: [research]
"""

RETURN = r"""
backup:
  description: The name of the backup that was restored.
  returned: once it has been read
  type: str
  sample: 20260131T020000Z-backup
saved:
  description: The name of the backup of what was replaced. Empty if none was made.
  returned: once the backup has been read
  type: str
next_job_id:
  description: The ID with which jobs go on. It is 0 in check mode.
  returned: once the backup has been read
  type: int
jobs:
  description:
    - Lists of jobs, as Slurm names them. It is empty in check mode.
    - C(held) wait for M(slipway.slurm.release_jobs), and C(requeued) are those that ran when the backup was taken.
    - C(ended) could not be requeued, and C(finished) had ended by the time of the dump.
    - C(absent) had an open record and were not in the queue, and C(unrecorded) are queued with no record.
  returned: once the backup has been read
  type: dict
changes:
  description: Each thing that changes, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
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
from ..module_utils._features.restore.operation import restore


def run(params: Params, context: Context, description: Description) -> Outcome:
    unconfirmed = confirmation("restore", description, params)
    result, values = restore(context, description, params["backup"].strip(), unconfirmed)
    return outcome_of(result, values)


TASK = described_task(run, {"backup": {"type": "str", "default": ""}, **CONFIRM_OPTION})

if __name__ == "__main__":
    TASK.main()
