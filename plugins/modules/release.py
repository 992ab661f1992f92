#!/usr/bin/python

DOCUMENTATION = r"""
module: release
short_description: Converge a Helm release without losing state
version_added: 0.1.0
description:
  - Installs, upgrades or removes a release with Helm 3 or 4. It makes a revision only when the chart or values differ.
  - Compares the release with the live objects, and puts back what was changed or deleted.
  - Recovers a release that failed or was left pending, and refuses objects that Argo CD owns.
  - Losing a claim, a database, a key Secret, a CRD, a Namespace or a Slurm resource must be named in O(allow).
  - It does not wait for pods; follow it with M(slipway.slurm.wait).
options:
  name:
    description: The release's name.
    type: str
    required: true
  namespace:
    description: The release's namespace.
    type: str
    required: true
  create_namespace:
    description: Create the namespace if it is missing.
    type: bool
    default: false
  values:
    description:
      - All of the release's values, merged over O(values_files). Those of earlier revisions are never reused.
      - Helm stores them in the cluster, so name a Secret in place of a password where the chart allows it.
    type: dict
    default: {}
  values_files:
    description: Values files on the controller. A later one is merged over an earlier one.
    type: list
    elements: str
    default: []
  volatile:
    description:
      - Fields that the chart makes anew on each render, and that are no difference.
      - The module finds them by rendering twice. Naming them saves that render, and lets an upgrade replace a key.
    type: list
    elements: dict
    default: []
    suboptions:
      kind:
        description: The object's kind.
        type: str
        required: true
      name:
        description: The object's name, or V(*).
        type: str
        required: true
      path:
        description: The field's dotted path, in which V(*) is any key or list item.
        type: str
        required: true
  state:
    description: Whether the release should exist. V(present) needs O(chart).
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
  - slipway.slurm.connection.allow
  - slipway.slurm.chart
"""

EXAMPLES = r"""
- name: Install Slinky's operator
  slipway.slurm.release:
    name: slurm-operator
    namespace: slinky
    create_namespace: true
    chart:
      ref: oci://ghcr.io/slinkyproject/charts/slurm-operator
      version: "1.2.1"
    values:
      certManager: {enabled: false}

- name: Remove a release, and with it a claim
  slipway.slurm.release:
    name: scratch
    namespace: research
    state: absent
    allow: ["deletes-stateful:PersistentVolumeClaim/scratch"]
"""

RETURN = r"""
changes:
  description: Each object that changed or, in check mode, would change.
  returned: always
  type: list
  elements: dict
  sample:
    - action: update
      kind: NodeSet
      namespace: research
      name: research-worker-cpu
      impact: disruptive
      detail: ""
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
release:
  description: The release's newest revision after the task, or null if there is none.
  returned: success
  type: dict
  sample: {revision: 3, status: deployed, chart: slurm, chart_version: 1.2.1, app_version: "26.05"}
"""

from ..module_utils._ansible.chart_options import CHART_OPTIONS, chart_from, chart_paths
from ..module_utils._ansible.task import RESOURCE_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._clients.helm.release_records import read_release
from ..module_utils._clients.manifest_files import read_values
from ..module_utils._core.tree import merge
from ..module_utils._kubernetes.release import Chart, ReleaseSpec, VolatileField
from ..module_utils._resources.release import plan_release


def run(params: Params, context: Context) -> Outcome:
    spec = ReleaseSpec(
        name=params["name"],
        namespace=params["namespace"],
        chart=chart_from(params["chart"]) if params["chart"] else Chart(""),
        values=merge({}, *(read_values(path).values for path in params["values_files"]), params["values"]),
        volatile=[VolatileField(**entry) for entry in params["volatile"]],
    )
    planned = plan_release(
        context.kube, context.helm, spec, params["state"], create_namespace=params["create_namespace"]
    )
    plan = context.carry_out(planned.plan, params["allow"])
    record = read_release(context.kube, spec.name, spec.namespace) if plan.calls else planned.record
    release = record and {
        "revision": record.revision,
        "status": record.status,
        "chart": record.chart_name,
        "chart_version": record.chart_version,
        "app_version": record.app_version,
    }
    return Outcome(plan, {"release": release})


TASK = Task(
    argument_spec={
        **RESOURCE_OPTIONS,
        "name": {"type": "str", "required": True},
        "namespace": {"type": "str", "required": True},
        "create_namespace": {"type": "bool", "default": False},
        "chart": {"type": "dict", "options": CHART_OPTIONS},
        "values": {"type": "dict", "default": {}},
        "values_files": {"type": "list", "elements": "str", "default": []},
        "volatile": {
            "type": "list",
            "elements": "dict",
            "default": [],
            "options": {name: {"type": "str", "required": True} for name in VolatileField._fields},
        },
    },
    run=run,
    rules={"required_if": [("state", "present", ("chart",))]},
    paths=lambda arguments: ["values_files", *chart_paths(arguments)],
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
