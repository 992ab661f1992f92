from __future__ import annotations

DOCUMENTATION = r"""
module: adopt
short_description: Write the description of a Slurm cluster that already runs
version_added: 0.1.0
description:
  - Reads a Slinky or SUNK cluster that Helm, Argo CD or a SunkCluster installed, and changes nothing in it.
  - Writes C(OUTPUT_DIR/host_vars/HOST.yml) on the controller, and C(OUTPUT_DIR/inventory-HOST.yml) to use it with.
  - Secrets are named, never copied. A value that may be a credential is replaced by a variable for you to define.
  - Plans the result as M(slipway.slurm.cluster) would, and says what its first run would change.
options:
  description:
    description:
      - The C(slipway_*) variables that are known, keyed without that prefix. None is required.
      - C(kubernetes) is the connection. C(namespace), C(name) and C(platform) choose among several clusters.
      - C(charts), C(allow) and C(timeout) serve the plan, and are written too. C(version) is used only where the
        cluster does not show its own.
    type: dict
    default: {}
  inventory_name:
    description: The host to write the variables for. Without it, or with C(localhost), the cluster's name.
    type: str
    default: ""
  values_files:
    description: The values files that the cluster's Argo CD Application takes from Git, in its order.
    type: list
    elements: str
    default: []
  plugin_fields:
    description:
      - The install fields of the Slinky plugin, such as C(worker_replicas).
      - With these no cluster is asked, and the description is of a new cluster like the plugin's.
    type: dict
  overwrite:
    description:
      - Replace files that are not as this module last wrote them. What they held is kept as C(NAME.bak).
      - Without it, such a file fails the task, and nothing is written.
    type: bool
    default: false
extends_documentation_fragment:
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Adopt the cluster in a namespace
  slipway.slurm.adopt:
    description:
      kubernetes: {context: production}
      namespace: research

- name: Convert the Slinky plugin's install fields
  slipway.slurm.adopt:
    plugin_fields:
      sssd_secret: slurm-sssd-conf
      worker_replicas: 8
      worker_gpus: 4
"""

RETURN = r"""
files:
  description: The paths of the host's variables and of the inventory.
  returned: success
  type: list
  elements: str
variables:
  description: The description that was written, keyed without the prefix.
  returned: success
  type: dict
first_create:
  description:
    - What a first run would do, as C(changes) and C(findings).
    - C(seamless) says that nothing refuses that run, and that it restarts nothing.
  returned: when a cluster was read
  type: dict
text:
  description: The same in a few lines.
  returned: success
  type: list
  elements: str
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from ..module_utils._ansible.described_task import CHART_PATHS
from ..module_utils._ansible.task import Context, File, Outcome, Params, Task
from ..module_utils._core.clock import Clock
from ..module_utils._core.findings import Failure, Id, blocker
from ..module_utils._core.plan import Plan
from ..module_utils._features.adopt.adoption import Adoption, AdoptionRequest, adopt, convert
from ..module_utils._features.adopt.host_vars import inventory_files

if TYPE_CHECKING:
    from ..module_utils._clients.helm.cli import Helm
    from ..module_utils._clients.kube.api import Kube


@dataclass
class _Reader:
    """Tools that write nothing, and that mask no file: a password such as "slurm" is a word in many names."""

    context: Context
    check_mode: bool = True
    clock = Clock()

    @property
    def kube(self) -> Kube:
        return self.context.kube

    @property
    def helm(self) -> Helm:
        return self.context.helm

    def connect(self, options: Mapping[str, Any]) -> None:
        self.context.connect(options)

    def hide(self, secret: str | bytes) -> None:
        self.context.hidden_in_errors.add(secret)

    def progress(self, text: str) -> None:
        self.context.progress(self.context.hidden_in_errors.text(text))


def run(params: Params, context: Context) -> Outcome:
    request = AdoptionRequest.of(params["description"], params["inventory_name"], context.hidden_in_errors.add)
    if params["plugin_fields"] is not None:
        adoption = convert(request, params["plugin_fields"])
    else:
        texts = {name: _content(name) for name in params["values_files"]}
        adoption = adopt(_Reader(context), request, texts, context.hidden_in_errors.text)
    folder = request.description.output_dir
    files = [
        File(str(PurePath(folder, name)), text, report=False, artifact=True, keep_edits=not params["overwrite"])
        for name, text in inventory_files(adoption.host, adoption.variables).items()
    ]
    values = {"files": [file.path for file in files], "variables": adoption.variables}
    if plan := adoption.first_create:
        values["first_create"] = {
            "seamless": adoption.seamless,
            "changes": [change.as_dict() for change in plan.changes],
            "findings": [finding.as_dict() for finding in plan.findings],
        }
    text = list(_text(adoption, files, context.check_mode))
    return Outcome(Plan(findings=tuple(adoption.findings)), {**values, "text": text}, files)


def _content(name: str) -> bytes:
    try:
        return Path(name).read_bytes()
    except OSError as error:
        reason = f"The file cannot be read: {error.strerror}."
        raise Failure(blocker(Id.VALUES_UNREADABLE, name, reason, "Give the path of a values file.")) from None


def _text(adoption: Adoption, files: list[File], check_mode: bool) -> Iterator[str]:
    if check_mode:
        yield f"Check mode has written nothing. The description would be {files[0].path}; --diff shows it."
    else:
        yield f"The description is {files[0].path}. Use it with -i {files[1].path}."
    if plan := adoption.first_create:
        yield "A first create restarts nothing." if adoption.seamless else "Read the warnings before a first create."
        yield from (
            f"It would {each.action} {each.ref}: {each.detail or f'impact {each.impact}'}" for each in plan.changes
        )
    yield from (str(each) for each in adoption.findings if each.severity == "note")


TASK = Task(
    argument_spec={
        "description": {"type": "dict", "default": {}},
        "inventory_name": {"type": "str", "default": ""},
        "values_files": {"type": "list", "elements": "str", "default": []},
        "plugin_fields": {"type": "dict"},
        "overwrite": {"type": "bool", "default": False},
    },
    run=run,
    paths=(*CHART_PATHS, "values_files"),
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
