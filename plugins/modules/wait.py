#!/usr/bin/python

DOCUMENTATION = r"""
module: wait
short_description: Wait for rollouts, conditions, expressions or deletions
version_added: 0.1.0
description:
  - Watches objects until all are as wanted at the same time. It changes nothing.
  - Fails early on what cannot heal, such as an image that cannot be pulled or a failed Job. At the timeout it gives
    the pod's, claim's, event's or condition's own reason.
  - In check mode it looks once and does not wait, since the tasks before it changed nothing.
options:
  targets:
    description:
      - What to wait for. With no C(condition), C(expression) or C(state), a Deployment, StatefulSet or DaemonSet
        must have rolled out its current generation, a Job be complete, a claim bound, a CRD established, and any
        other object have the condition C(Ready).
    type: list
    elements: dict
    required: true
    suboptions:
      api_version:
        description: The object's API version. It may be left out for the kinds above, Pods, Secrets and Services.
        type: str
      kind:
        description: The object's kind.
        type: str
        required: true
      name:
        description: The object's name.
        type: str
      labels:
        description: A label selector such as C(app=web), in place of a name. At least one object must match.
        type: str
      namespace:
        description: The object's namespace. Defaults to O(namespace).
        type: str
      condition:
        description: The type of a condition that must be true, or C(Type=Status).
        type: str
      expression:
        description: A JMESPath expression that must be true for the object.
        type: str
      state:
        description: Wait only until the object exists, or until it is gone.
        type: str
        choices: [present, absent]
      pods:
        description: A label selector for the pods behind the object. A built-in workload's own is the default.
        type: str
        default: ""
      grace:
        description: Seconds for which those pods may crash or lack their configuration before the task fails.
        type: int
        default: 60
  namespace:
    description: The namespace of targets that name none.
    type: str
    default: ""
  timeout:
    description: Seconds to wait in all.
    type: int
    default: 300
requirements:
  - jmespath, for expressions
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Wait for slurmctld, and for every worker of a NodeSet
  slipway.slurm.wait:
    namespace: research
    timeout: 600
    targets:
      - kind: StatefulSet
        name: research-controller
      - api_version: slinky.slurm.net/v1beta1
        kind: NodeSet
        name: research-worker-cpu
        expression: status.observedGeneration == metadata.generation && status.readyReplicas == spec.replicas
        pods: app.kubernetes.io/instance=research-worker-cpu
"""

RETURN = r"""
ready:
  description: Whether all targets are as wanted. It is false only in check mode.
  returned: success
  type: bool
objects:
  description: The targets' objects as they were last seen, with no Secret's values.
  returned: success
  type: list
  elements: dict
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from dataclasses import replace

from ..module_utils._ansible.task import CONNECTION_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._clients.kube.errors import KubeError
from ..module_utils._core.findings import Failure, Id, Severity, blocker
from ..module_utils._core.masking import masked
from ..module_utils._core.plan import Plan
from ..module_utils._kubernetes import readiness
from ..module_utils._kubernetes.comparison import without_server_fields
from ..module_utils._resources.objects import unserved_kinds
from ..module_utils._resources.wait import wait_for

API_VERSIONS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Pod", "PersistentVolumeClaim", "Secret", "ConfigMap", "Service", "Namespace", "Node"), "v1"),
    "Job": "batch/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
}


def run(params: Params, context: Context) -> Outcome:
    targets = [_target(entry, params["namespace"], context) for entry in params["targets"]]
    try:
        found = wait_for(context.kube, targets, 0 if context.check_mode else params["timeout"], context.progress)
    except Failure as failure:
        if not context.check_mode or isinstance(failure, KubeError):
            raise
        notes = tuple(replace(finding, severity=Severity.NOTE) for finding in failure.findings)
        return Outcome(Plan(findings=notes), {"ready": False, "objects": []})
    absent = ((each.api_version, each.kind) for each in targets if each.test is readiness.absent)
    unknown = Plan(findings=tuple(unserved_kinds(context.kube, absent)))
    objects = [masked({**obj, **without_server_fields(obj)}) for obj in found]
    return Outcome(unknown, {"ready": True, "objects": objects})


def _target(entry: Params, default_namespace: str, context: Context) -> readiness.Target:
    kind, namespace = entry["kind"], entry["namespace"] or default_namespace
    if not (api_version := entry["api_version"] or API_VERSIONS.get(kind)):
        raise Failure(blocker(Id.INVALID_ARGUMENT, kind, "The API of this kind is not known.", "Give api_version."))
    resource = context.kube.resource(api_version, kind)
    if resource and resource.namespaced and not namespace:
        raise Failure(blocker(Id.NAMESPACE_REQUIRED, kind, "The target names no namespace.", "Give namespace."))
    name, labels = entry["name"] or "", entry["labels"] or ""
    return readiness.Target(api_version, kind, name, namespace, labels, _test(entry), entry["pods"], entry["grace"])


def _test(entry: Params) -> readiness.Test:
    if entry["condition"]:
        return readiness.condition(*entry["condition"].split("=", 1))
    if entry["expression"]:
        return readiness.expression(entry["expression"])
    return {"present": readiness.exists, "absent": readiness.absent, None: readiness.rolled_out}[entry["state"]]


TASK = Task(
    argument_spec={
        **CONNECTION_OPTIONS,
        "targets": {
            "type": "list",
            "elements": "dict",
            "required": True,
            "options": {
                **{name: {"type": "str"} for name in ("api_version", "name", "labels", "namespace")},
                "kind": {"type": "str", "required": True},
                "condition": {"type": "str"},
                "expression": {"type": "str"},
                "state": {"type": "str", "choices": ["present", "absent"]},
                "pods": {"type": "str", "default": ""},
                "grace": {"type": "int", "default": 60},
            },
            "required_one_of": [("name", "labels")],
            "mutually_exclusive": [("name", "labels"), ("condition", "expression", "state")],
        },
        "namespace": {"type": "str", "default": ""},
        "timeout": {"type": "int", "default": 300},
    },
    run=run,
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
