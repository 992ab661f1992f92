DOCUMENTATION = r"""
module: release_jobs
short_description: Release the Slurm jobs that a restore has held
version_added: 0.2.0
description:
  - M(slipway.slurm.restore) holds each job that may have run since its backup. This lets them start.
  - A hold that a user or an admin placed stays.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Release the jobs that the restore held
  slipway.slurm.release_jobs:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
jobs:
  description: The jobs that were released, or in check mode would be, as Slurm names them.
  returned: success
  type: list
  elements: str
  sample: ["93", "94_[3-100]"]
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
from ..module_utils._cluster.context import running
from ..module_utils._features.restore.held_jobs import release_jobs


def run(params: Params, context: Context, description: Description) -> Outcome:
    result, jobs = release_jobs(running(context, description))
    return outcome_of(result, {"jobs": jobs})


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
