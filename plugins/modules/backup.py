DOCUMENTATION = r"""
module: backup
short_description: Back up a Slurm cluster's records, state and keys
version_added: 0.1.0
description:
  - Streams one consistent dump of the accounting database, slurmctld's state, the keys, the SSH host keys and the
    values to the folder or bucket of C(slipway_backup), compressed and encrypted. Jobs go on running.
  - A backup counts only once it has been read back. Only then are old ones removed.
  - Every run makes a backup, so every run is a change. Check mode checks the destination and the key.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Back up the current host's cluster
  slipway.slurm.backup:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
backup:
  description: The new backup's name, which M(slipway.slurm.restore) takes.
  returned: when one was made
  type: str
  sample: 20260131T020000Z-backup
location:
  description: Its folder, or its S3 address.
  returned: when one was made
  type: str
size:
  description: The bytes that it takes.
  returned: when one was made
  type: int
changes:
  description: The backup that was made and those that were removed, each with C(action), C(kind) and C(name).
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
from ..module_utils._engine.runner import run_operation
from ..module_utils._features.backup.operation import BACKUP, backup


def run(params: Params, context: Context, description: Description) -> Outcome:
    result = run_operation(backup(context, description))
    return outcome_of(result, result.saved.get(BACKUP, {}))


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
