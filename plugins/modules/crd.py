#!/usr/bin/python

DOCUMENTATION = r"""
module: crd
short_description: Install, upgrade or remove CustomResourceDefinitions safely
version_added: 0.1.0
description:
  - Applies CRDs from definitions, files or a chart, and waits until they are established.
  - Refuses to drop a version in which objects may be stored. Going back a release, or deleting a CRD that has
    objects, must be named in O(allow).
options:
  definitions:
    description: CRDs, each as a dictionary or as YAML text.
    type: list
    elements: raw
  values:
    description: Values for rendering O(chart), where it needs some to produce its CRDs.
    type: dict
    default: {}
  release:
    description:
      - The release that the CRDs belong to, such as V(1.2.1). It is kept on them, so that going back is noticed.
      - Defaults to the version of O(chart). Otherwise the CRDs' own chart and version labels are compared.
    type: str
    default: ""
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
  - slipway.slurm.connection.allow
  - slipway.slurm.connection.manifests
  - slipway.slurm.chart
"""

EXAMPLES = r"""
- name: Install Slinky's CRDs, outside any Helm release
  slipway.slurm.crd:
    chart:
      ref: oci://ghcr.io/slinkyproject/charts/slurm-operator-crds
      version: "1.2.1"

- name: Install the CRDs in the folder files/crds
  slipway.slurm.crd:
    src: [crds]
    release: "8.0.0"
"""

RETURN = r"""
changes:
  description: Each object that changed or, in check mode, would change.
  returned: always
  type: list
  elements: dict
  sample:
    - action: update
      kind: CustomResourceDefinition
      namespace: ""
      name: tokens.slinky.slurm.net
      impact: disruptive
      detail: ""
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.chart_options import CHART_OPTIONS, chart_from, chart_paths
from ..module_utils._ansible.task import MANIFEST_OPTIONS, RESOURCE_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._clients.manifest_files import read_objects
from ..module_utils._resources.crd import crds_of_chart, plan_crds


def run(params: Params, context: Context) -> Outcome:
    crds, release = read_objects(params["definitions"] or (), params["src"] or ()), params["release"]
    if params["chart"]:
        rendered, version = crds_of_chart(context.kube, context.helm, chart_from(params["chart"]), params["values"])
        crds, release = crds + rendered, release or version
    plan = plan_crds(context.kube, crds, params["state"], params["force"], release=release)
    return Outcome(context.carry_out(plan, params["allow"]))


TASK = Task(
    argument_spec={
        **RESOURCE_OPTIONS,
        **MANIFEST_OPTIONS,
        "chart": {"type": "dict", "options": CHART_OPTIONS},
        "values": {"type": "dict", "default": {}},
        "release": {"type": "str", "default": ""},
    },
    run=run,
    rules={"required_one_of": [("definitions", "src", "chart")]},
    paths=lambda arguments: ["src", *chart_paths(arguments)],
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
