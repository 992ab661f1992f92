DOCUMENTATION = r"""
module: render
short_description: Write a Slurm cluster's chart values or manifest, with no cluster
version_added: 0.1.0
description:
  - Checks the description, and writes its files on the controller, in C(OUTPUT_DIR/INVENTORY_NAME/).
  - C(values.yaml) or C(manifest.yaml) is the cluster, C(operator-values.yaml) its operator, and C(objects.yaml) what
    lives beside them, such as claims and the bundled database.
  - With C(delivery=argocd), C(applications.yaml) holds the Applications. Commit it with C(objects.yaml).
  - No file holds a secret. A finding lists the Secrets that they refer to.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Render the current host's cluster
  slipway.slurm.render:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
files:
  description: The paths of the files.
  returned: success
  type: list
  elements: str
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Outcome, Params, offline_task, read_for_output
from ..module_utils._ansible.task import File
from ..module_utils._core.plan import Plan
from ..module_utils._engine.gate import require_allowed
from ..module_utils._features.render.files import render


def run(params: Params, context: Context) -> Outcome:
    description, checked, folder = read_for_output(params, context)
    texts, findings = render(description)
    files = [
        File(str(folder / name), text, report=False, artifact=True, whole_folder=True) for name, text in texts.items()
    ]
    plan = Plan(findings=(*checked, *require_allowed(description, findings)))
    return Outcome(plan, {"files": [file.path for file in files]}, files)


TASK = offline_task(run)

if __name__ == "__main__":
    TASK.main()
