DOCUMENTATION = r"""
module: rehearsal
short_description: Prepare the rehearsal of a migration in the sandbox
version_added: 0.1.0
description:
  - Writes C(OUTPUT/HOST/rehearsal/) on the controller, for C(python -m sandbox rehearse). It holds a copy of a backup
    without its keys and passwords, the description that the backup was taken under, and the one that is given.
  - It only reads the backups, and asks neither Kubernetes nor the directory.
  - The copy is encrypted with the key or passphrase of C(slipway_backup).
options:
  backup:
    description: The backup's name, or V(latest).
    type: str
    default: latest
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Prepare a rehearsal from the newest backup
  slipway.slurm.rehearsal:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
folder:
  description: The folder to give to C(python -m sandbox rehearse).
  returned: success
  type: str
backup:
  description: The name of the backup that was copied.
  returned: success
  type: str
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

from pathlib import Path

from ..module_utils._ansible.described_task import Context, Outcome, Params, offline_task, read_for_output
from ..module_utils._ansible.task import File
from ..module_utils._features.rehearsal.prepare import FILE, plan_rehearsal


def run(params: Params, context: Context) -> Outcome:
    description, _, output = read_for_output(params, context)
    folder = Path(output, "rehearsal").expanduser().absolute()
    plan, backup, text = plan_rehearsal(description, params["backup"].strip(), folder, context.progress)
    files = [File(str(folder / FILE), text, report=False)]
    return Outcome(context.carry_out(plan), {"folder": str(folder), "backup": backup}, files)


TASK = offline_task(run, {"backup": {"type": "str", "default": "latest"}})

if __name__ == "__main__":
    TASK.main()
