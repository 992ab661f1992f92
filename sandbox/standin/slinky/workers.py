"""NodeSet: scaling, rolling and draining bare pods."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice

from sandbox.standin.api import NODE, POD, Object
from sandbox.standin.kube import SyncError, deleting, now, ready
from sandbox.standin.slinky import worker_pods
from sandbox.standin.slinky.resource import REST_API, Resource
from sandbox.standin.slinky.worker_pods import PREFIX, REASON, REVISION
from sandbox.standin.slurm import Node, Slurm

_CORDON, _PROTECT = f"{PREFIX}pod-cordon", f"{PREFIX}pod-protect"
_CONDITION = "SlurmNodeState"


@dataclass(frozen=True)
class View:
    """What the operator knows of Slurm. Without `slurm` it has no client, and so takes every node for drained."""

    slurm: Slurm | None
    nodes: Mapping[str, Node]

    def node(self, pod: Object) -> Node | None:
        return self.nodes.get(_hostname(pod))


def node_set(resource: Resource) -> None:
    controller, clash = resource.controller, worker_pods.name_clash(resource)
    if clash and not resource.since_1_2:
        raise clash
    if not clash:
        worker_pods.apply_shared(controller)
    grown = _scale_out(resource)
    pods, view = resource.pods(), _look(controller)
    _report(resource, pods, view.nodes if view else {})
    resource.kube.again_in(0.5 if any(map(deleting, pods)) else 10 if view and all(map(view.node, pods)) else 2)
    if view:
        leaving = _surplus(resource, pods) or ([] if clash else _outdated(resource, pods))
        for pod in pods:
            if not deleting(pod):
                _mirror(resource, pod, view.node(pod))
            if pod in leaving and not grown:
                _remove(resource, pod, view)
            else:
                # While it makes a pod, the original uncordons every other, even one that is leaving or terminating.
                _tend(resource, pod, view, uncordon=grown or (_rolls(resource) and not deleting(pod)))
    if clash:
        raise clash


def _look(controller: Resource) -> View | None:
    """None when there is a client but no answer, which holds every pod where it is."""
    rest_apis = controller.users(REST_API)
    if not rest_apis:
        return View(None, {})
    if not any(each.ready_pods() for each in rest_apis):
        return None
    for pod in controller.ready_pods():
        with suppress(SyncError):
            return View(Slurm(pod), Slurm(pod).nodes())
    return None


def _desired(resource: Resource) -> int:
    # A DaemonSet has a pod on every node, and there is one node.
    return 1 if resource.field("scalingMode") == "DaemonSet" else int(resource.field("replicas", 1))


def _ordinal(pod: Object) -> int:
    return int(pod["metadata"]["labels"][f"{PREFIX}pod-index"])


def _hostname(pod: Object) -> str:
    return str(pod["spec"]["hostname"])


def _annotation(pod: Object, name: str) -> str:
    return str(pod["metadata"].get("annotations", {}).get(name, ""))


def _rolls(resource: Resource) -> bool:
    return bool(resource.field("updateStrategy.type", "RollingUpdate") == "RollingUpdate")


def _scale_out(resource: Resource) -> bool:
    """Returns whether it made a pod."""
    taken = set(map(_ordinal, resource.pods()))
    free = (ordinal for ordinal in count() if ordinal not in taken)
    for ordinal in islice(free, max(0, _desired(resource) - len(taken))):
        resource.kube.create(worker_pods.build(resource, ordinal), resource.item)
    return _desired(resource) > len(taken)


def _victims(pods: Sequence[Object]) -> list[Object]:
    """The pods that are not yet going, first to go first."""

    def rank(pod: Object) -> tuple[object, ...]:
        cost = int(_annotation(pod, f"{PREFIX}pod-deletion-cost") or 0)
        started = ("nodeName" in pod["spec"], pod["status"]["phase"] != "Pending", ready(pod))
        return *started, cost, _annotation(pod, f"{PREFIX}pod-deadline"), not _annotation(pod, _CORDON), -_ordinal(pod)

    return sorted((pod for pod in pods if not deleting(pod)), key=rank)


def _surplus(resource: Resource, pods: Sequence[Object]) -> list[Object]:
    staying = _victims(pods)
    return staying[: max(0, len(staying) - _desired(resource))]


def _outdated(resource: Resource, pods: Sequence[Object]) -> list[Object]:
    if not _rolls(resource):
        return []
    limit = str(resource.field("updateStrategy.rollingUpdate.maxUnavailable", "25%"))
    budget = math.ceil(int(limit[:-1]) * _desired(resource) / 100) if limit.endswith("%") else int(limit)
    old = [pod for pod in _victims(pods) if pod["metadata"]["labels"][REVISION] != worker_pods.revision(resource)]
    # 1.2.0 forgets the replacements that are not ready, so a bad image empties the NodeSet.
    counts = deleting if resource.version == "1.2.0" else lambda pod: not ready(pod)
    return old[: max(0, budget - sum(counts(pod) for pod in pods if pod not in old))]


def _cordon(resource: Resource, pod: Object, cordoned: bool) -> None:
    if cordoned != bool(_annotation(pod, _CORDON)):
        resource.kube.patch(pod, {"metadata": {"annotations": {_CORDON: "true" if cordoned else None}}})


def _remove(resource: Resource, pod: Object, view: View) -> None:
    """Drain the pod's node, over any other reason, and delete the pod once it is drained, however long that takes.

    A node that is drained already, or that Slurm does not list, loses its pod at once and with no cordon.
    """
    node, reason = view.node(pod), f"{REASON}Pod ({pod['metadata']['name']}) is pending termination for scale-in"
    resource.kube.again_in(2)
    if not view.slurm or not node or node.drained:
        resource.kube.delete(pod)
        return
    _cordon(resource, pod, True)
    if "DRAIN" not in node.states or node.reason != reason:
        view.slurm.set_state(_hostname(pod), "DRAIN", reason)
        resource.kube.again_in(0)


def _tend(resource: Resource, pod: Object, view: View, uncordon: bool) -> None:
    """Make the node's drain follow the pod's cordon, unless the node has somebody else's reason.

    The pod may be terminating or not ready. Its preStop hook has then made any drain the operator's, which ends it.
    """
    node, host = view.node(pod), resource.kube.get(NODE, "", pod["spec"].get("nodeName", ""))
    if node and node.reason and not node.reason.startswith(REASON):
        return
    drain = bool(host and host["spec"].get("unschedulable")) or (bool(_annotation(pod, _CORDON)) and not uncordon)
    _cordon(resource, pod, drain)
    if view.slurm and node and drain != ("DRAIN" in node.states):
        reason = f"{REASON}Pod ({pod['metadata']['name']}) was {'cordoned' if drain else 'uncordoned'}"
        view.slurm.set_state(_hostname(pod), "DRAIN" if drain else "UNDRAIN", (drain and node.reason) or reason)
        resource.kube.again_in(0)


def _mirror(resource: Resource, pod: Object, node: Node | None) -> None:
    """Show the node's state on its pod: as conditions, and as the label that the disruption budget selects."""
    protect = str(bool(node and node.busy and resource.field("workloadDisruptionProtection", True))).lower()
    if pod["metadata"]["labels"].get(_PROTECT, "false") != protect:
        resource.kube.patch(pod, {"metadata": {"labels": {_PROTECT: protect}}})
    states = node.states - {"DYNAMIC_NORM", "PLANNED"} if node else ()
    wanted = {_CONDITION + state.title().replace("_", "") for state in states}
    shown = {each["type"] for each in pod["status"].get("conditions", []) if each["type"].startswith(_CONDITION)}
    if wanted != shown:
        added = [{"type": name, "status": "True", "lastTransitionTime": now()} for name in sorted(wanted - shown)]
        removed = [{"type": name, "$patch": "delete"} for name in sorted(shown - wanted)]
        path = POD.path(resource.namespace, pod["metadata"]["name"]) + "/status"
        change = {"status": {"conditions": added + removed}}
        resource.kube.api.call("PATCH", path, change, "application/strategic-merge-patch+json")


def _report(resource: Resource, pods: Sequence[Object], nodes: Mapping[str, Node]) -> None:
    revision, available = worker_pods.revision(resource), sum(map(ready, pods))
    states = [nodes[name].states for name in map(_hostname, pods) if name in nodes]
    status = {
        "observedGeneration": resource.item["metadata"]["generation"],
        "nodeSetHash": revision,
        "selector": resource.selector_text,
        "desired": _desired(resource),
        "replicas": len(pods),
        "updatedReplicas": sum(pod["metadata"]["labels"][REVISION] == revision for pod in _victims(pods)),
        "readyReplicas": available,
        "availableReplicas": available,
        "unavailableReplicas": max(0, _desired(resource) - available),
        "slurmIdle": sum("IDLE" in each for each in states),
        "slurmAllocated": sum(bool(each & {"ALLOCATED", "MIXED"}) for each in states),
        "slurmDown": sum("DOWN" in each for each in states),
        "slurmDrain": sum("DRAIN" in each for each in states),
    }
    # Zero counts are left out.
    resource.kube.set_status(resource.item, {name: value or None for name, value in status.items()})
