#!/usr/bin/python

DOCUMENTATION = r"""
module: resources
short_description: Apply or delete many Kubernetes objects in one task
version_added: 0.1.0
description:
  - Applies objects by server-side apply in the order of their dependencies, so that a Namespace, a CRD and its
    objects work in one list, in check mode too. Only what differs is written, and only once all of it is valid.
  - A field that this module set before, and that is no longer given, is removed.
  - Deleting a claim, a database, a key Secret, a CRD, a Namespace or a Slurm resource must be named in O(allow).
options:
  definitions:
    description: Objects, each as a dictionary or as YAML text.
    type: list
    elements: raw
  namespace:
    description: The namespace of objects that name none.
    type: str
    default: ""
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
  - slipway.slurm.connection.allow
  - slipway.slurm.connection.manifests
"""

EXAMPLES = r"""
- name: Make a namespace and a shared home claim in it
  slipway.slurm.resources:
    namespace: research
    definitions:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: research}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: home}
        spec:
          accessModes: [ReadWriteMany]
          resources: {requests: {storage: 1Ti}}

- name: Apply every manifest in the folder files/policies
  slipway.slurm.resources:
    src: [policies]
"""

RETURN = r"""
changes:
  description: Each object that changed or, in check mode, would change.
  returned: always
  type: list
  elements: dict
  sample:
    - action: update
      kind: ConfigMap
      namespace: research
      name: motd
      impact: disruptive
      detail: ""
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.task import MANIFEST_OPTIONS, RESOURCE_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._clients.manifest_files import read_objects
from ..module_utils._core.masking import secret_values
from ..module_utils._resources.objects import plan_resources


def run(params: Params, context: Context) -> Outcome:
    objects = read_objects(params["definitions"] or (), params["src"] or ())
    for value in (value for obj in objects for value in secret_values(obj)):
        context.hidden_in_errors.add(value)
    # In check mode, an earlier task may have left out the namespace or CRD that a real run would find.
    alone = not context.check_mode
    plan = plan_resources(
        context.kube, objects, params["state"], params["force"], namespace=params["namespace"], alone=alone
    )
    return Outcome(context.carry_out(plan, params["allow"]))


TASK = Task(
    argument_spec={**RESOURCE_OPTIONS, **MANIFEST_OPTIONS, "namespace": {"type": "str", "default": ""}},
    run=run,
    rules={"required_one_of": [("definitions", "src")]},
    paths=("src",),
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
