"""Keeps slurmctld or slurmdbd stopped, and a database in place, whatever their operator does.

Operators put a replica count back at once, and may be shared or somebody else's. So a hold is an admission policy that
refuses the daemon's pods. It can be placed before the daemon's workload exists, and outlives the run that placed it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._clients.kube.api import ApiError, Forbidden, NotFound
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_trouble import pod_selector
from ..._kubernetes.readiness import Target
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import workload_name, workload_of
from ..._resources.wait import wait_for
from ..clients import Clients
from ..live import Snapshot
from ..pods import CONFINED, end_pods
from ..preflight.permissions import lacking
from ..waiting import until

DAEMONS = (Daemon.CONTROLLER, Daemon.ACCOUNTING)
"""In the order in which to stop them: slurmctld hands its last records to slurmdbd."""
_GROUP = "admissionregistration.k8s.io"
_API = f"{_GROUP}/v1"
_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_NUDGE = "slipway.slurm/released"
# A daemon exits until the one that it needs is up, and the kubelet backs off meanwhile.
_GRACE = 300


def check_stopping(clients: Clients, description: Description) -> Iterator[Finding]:
    kube = clients.kube
    if not kube.serves(_API, _POLICY):
        reason = "Keeping Slurm's daemons stopped takes a ValidatingAdmissionPolicy, which this Kubernetes lacks."
        yield blocker(Id.KUBERNETES_TOO_OLD, "slipway_kubernetes", reason, "Use Kubernetes 1.30 or later.")
        return
    needed = {
        (_GROUP, "validatingadmissionpolicies", ""): ("get", "create", "patch", "delete"),
        (_GROUP, "validatingadmissionpolicybindings", ""): ("get", "create", "patch", "delete"),
        ("", "pods", description.namespace): ("create", "delete"),
        ("apps", "statefulsets", description.namespace): ("patch",),
        ("apps", "replicasets", description.namespace): ("list", "patch"),
    }
    yield from lacking(kube, ((verb, *where) for where, verbs in needed.items() for verb in verbs))


def stop_daemons(clients: Clients, description: Description, *daemons: Daemon) -> None:
    """On return none of them has a pod, or can get one. Where that is so already, this is quick."""
    for daemon in daemons:
        for obj in _objects(clients, description, daemon):
            clients.kube.apply(obj, force=True)
    for daemon in daemons:
        _await_answer(clients, description, daemon, refused=True)
        while pods := _pods(clients, description, daemon):
            end_pods(clients, description, pods)
    if Daemon.CONTROLLER in daemons:
        end_private(clients, description)


def private_name(description: Description) -> str:
    """Of the pod in which a restore runs slurmctld while it is held, and of that pod's ConfigMap."""
    return f"{description.name}-slipway-slurmctld"


def end_private(clients: Clients, description: Description) -> None:
    """Two slurmctld must never run on one state."""
    pod, config = (Ref("v1", kind, private_name(description), description.namespace) for kind in ("Pod", "ConfigMap"))
    end_pods(clients, description, filter(None, [clients.kube.get(pod)]))
    if clients.kube.get(config):
        clients.kube.delete(config)


def start_daemon(clients: Clients, description: Description, daemon: Daemon, *, wait: bool = True) -> None:
    if daemon is Daemon.CONTROLLER:
        end_private(clients, description)
    for kind in (_BINDING, _POLICY):
        clients.kube.delete(Ref(_API, kind, _name(description, daemon)))
    _await_answer(clients, description, daemon, refused=False)
    if not (workload := workload_of(description, daemon, Snapshot(clients.kube))):
        return
    # A controller that has been refused for long tries again only every quarter of an hour, unless its object changes.
    makers = [workload]
    if workload["kind"] == "Deployment":
        makers = clients.kube.list("apps/v1", "ReplicaSet", description.namespace, pod_selector(workload))
    for maker in (each for each in makers if dig(each, "spec", "replicas")):
        for value in ("true", None):
            with suppress(NotFound):
                clients.kube.patch(Ref.of(maker), {"metadata": {"annotations": {_NUDGE: value}}})
    if wait:
        ref = Ref.of(workload)
        target = Target(ref.api_version, ref.kind, ref.name, ref.namespace, grace=_GRACE)
        wait_for(clients.kube, [target], description.timeout, clients.progress)


def start_all(clients: Clients, description: Description) -> None:
    for daemon in reversed(DAEMONS):
        with suppress(Forbidden):  # An account that may not see holds has placed none.
            if clients.kube.get(Ref(_API, _POLICY, _name(description, daemon))):
                start_daemon(clients, description, daemon, wait=False)
    with suppress(Forbidden):
        unshield(clients, description)


def _shield_name(description: Description) -> str:
    """Of the policy that keeps a database from being deleted while its records move."""
    return f"slipway-hold.{description.namespace}.{description.name}-database"


def shield(clients: Clients, description: Description, refs: Sequence[Ref]) -> None:
    """Refuse the deletion of these: what an operator does with a database that it no longer uses is not public."""
    kube, name = clients.kube, _shield_name(description)
    resources = {ref: kube.resource(ref.api_version, ref.kind) for ref in refs}
    rules = [
        {
            "apiGroups": [ref.api_version.rpartition("/")[0]],
            "apiVersions": ["*"],
            "operations": ["DELETE"],
            "resources": [resource.plural],
            "resourceNames": [ref.name],
        }
        for ref, resource in resources.items()
        if resource
    ]
    namespace = {"matchLabels": {"kubernetes.io/metadata.name": description.namespace}}
    policy = {
        "matchConstraints": {"namespaceSelector": namespace, "resourceRules": rules},
        "validations": [
            {
                "expression": "has(namespaceObject.metadata.deletionTimestamp)",
                "message": "slipway.slurm keeps this database while its records move",
            }
        ],
    }
    for obj in _bound({"name": name, "labels": owned.labels(description)}, policy):
        kube.apply(obj, force=True)

    def lacks() -> str | None:
        try:
            kube.delete(refs[0], dry_run=True)
        except ApiError as error:
            return None if name in error.message else error.message
        return f"{refs[0]} can still be deleted"

    until(clients, description, "the source's protection", lacks)


def unshield(clients: Clients, description: Description) -> None:
    for kind in (_BINDING, _POLICY):
        if clients.kube.get(ref := Ref(_API, kind, _shield_name(description))):
            clients.kube.delete(ref)


def _name(description: Description, daemon: Daemon) -> str:
    return f"slipway-hold.{description.namespace}.{workload_name(description, daemon)}"


def _pattern(description: Description, daemon: Daemon) -> str:
    """The generateName of a StatefulSet's pods, or of a Deployment's, whose hash has no vowels."""
    return f"^{workload_name(description, daemon)}-([bcdfghjklmnpqrstvwxz2456789]+-)?$"


def _pods(clients: Clients, description: Description, daemon: Daemon) -> list[Object]:
    pods = clients.kube.list("v1", "Pod", description.namespace)
    return [pod for pod in pods if re.match(_pattern(description, daemon), pod["metadata"].get("generateName", ""))]


def _objects(clients: Clients, description: Description, daemon: Daemon) -> list[Object]:
    name = _name(description, daemon)
    metadata: Object = {"name": name, "labels": owned.labels(description)}
    with suppress(Forbidden):  # With an owner, a hold goes when its namespace does.
        uid = dig(clients.kube.get(Ref("v1", "Namespace", description.namespace)), "metadata", "uid")
        owner = {"apiVersion": "v1", "kind": "Namespace", "name": description.namespace, "uid": uid}
        metadata["ownerReferences"] = [owner]
    ours = f"object.metadata.generateName.matches({json.dumps(_pattern(description, daemon))})"
    policy = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": description.namespace}},
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ],
        },
        "validations": [
            {
                "expression": f"!has(object.metadata.generateName) || !{ours}",
                "message": f"slipway.slurm keeps {daemon} stopped while it works on its data",
            }
        ],
    }
    return _bound(metadata, policy)


def _bound(metadata: Object, policy: Object) -> list[Object]:
    specs = {_POLICY: policy, _BINDING: {"policyName": metadata["name"], "validationActions": ["Deny"]}}
    return [{"apiVersion": _API, "kind": kind, "metadata": metadata, "spec": spec} for kind, spec in specs.items()]


def _await_answer(clients: Clients, description: Description, daemon: Daemon, *, refused: bool) -> None:
    """A policy takes effect, and loses it, a moment after the write. A dry run of the daemon's pod shows when."""
    workload = workload_of(description, daemon, Snapshot(clients.kube))
    security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    containers = dig(workload, "spec", "template", "spec", "containers", default=[{"image": "none"}])
    container = {"name": "probe", "image": containers[0]["image"], "securityContext": {**CONFINED, **security}}
    probe = owned.manifest(
        description, "v1", "Pod", f"{description.name}-slipway-probe", spec={"containers": [container]}
    )
    probe["metadata"]["generateName"] = f"{workload_name(description, daemon)}-"

    def lacks() -> str | None:
        try:
            clients.kube.create(probe, dry_run=True)
            said = "its pods are still admitted"
        except Forbidden:
            raise
        except ApiError as error:
            said = error.message
        return None if (_name(description, daemon) in said) == refused else said

    until(clients, description, f"the hold on {daemon}", lacks)
