"""SUNK's NodeSet. The one node plays as many as are asked for, and a pod is drained and idle before it goes."""

import math
from collections import defaultdict

from sandbox.standin import conditions, objects
from sandbox.standin.api import POD, Kind, Object
from sandbox.standin.kube import Kube, deleting, ready
from sandbox.standin.store import key_of
from sandbox.standin.sunk import library
from sandbox.standin.sunk.syncer import CLUSTER_LABEL, Syncer

NODE_SET = Kind("sunk.coreweave.com/v1alpha1", "NodeSet")
_REVISION = "controller-revision-hash"


def reconcile(kube: Kube) -> None:
    clusters = defaultdict(list)
    for node_set in kube.find(NODE_SET):
        if not deleting(node_set):
            clusters[key_of(node_set)[0], node_set["metadata"]["labels"][CLUSTER_LABEL]].append(node_set)
    for (namespace, cluster), node_sets in clusters.items():
        pods = kube.find(POD, namespace, {CLUSTER_LABEL: cluster, "app.kubernetes.io/component": "compute"})
        settled = len(pods) == sum(map(_desired, node_sets)) and not any(_leaving(pod) for pod in pods)
        syncer = Syncer(kube, namespace, cluster, hurry=not settled)
        syncer.clean_up({key_of(pod)[1] for pod in pods}, {name for each in node_sets for name in _names(kube, each)})
        for node_set in node_sets:
            with kube.syncing(node_set):
                _converge(kube, node_set, syncer)


def _desired(node_set: Object) -> int:
    return int(node_set["spec"].get("replicas", 1))


def _names(kube: Kube, node_set: Object) -> list[str]:
    """The pods that exist, and those that are missing. A name ends in two octets of an imagined node's address."""
    names = [key_of(pod)[1] for pod in library.owned(kube, POD, node_set)]
    numbered = (
        f"{key_of(node_set)[1]}-{index // 256:03}-{index % 256:03}" for index in range(1, _desired(node_set) + 1)
    )
    return names + [name for name in numbered if name not in names][: max(0, _desired(node_set) - len(names))]


def _leaving(pod: Object) -> bool:
    return deleting(pod) or conditions.holds(pod, "SlurmDelete")


def _converge(kube: Kube, node_set: Object, syncer: Syncer) -> None:
    template = node_set["spec"]["template"]
    revision = objects.digest(template)
    pods = library.owned(kube, POD, node_set)
    _report(kube, node_set, pods, revision, syncer)

    for name in _names(kube, node_set)[len(pods) :]:
        metadata = objects.meta(key_of(node_set)[0], name, {**template["metadata"]["labels"], _REVISION: revision})
        kube.create(objects.make(POD, {**template["metadata"], **metadata}, spec=template["spec"]), node_set)

    staying = sorted((pod for pod in pods if not deleting(pod)), key=lambda pod: key_of(pod)[1], reverse=True)
    staying.sort(key=lambda pod: _cost(pod, syncer))
    doomed = _doomed(node_set, staying, revision)
    for pod in staying:
        reason = doomed.get(key_of(pod)[1], "")
        syncer.mark(pod, "SlurmDelete", bool(reason), reason)
        syncer.mirror(pod)
        if syncer.lost(pod):
            kube.delete(pod)
        elif not reason:
            syncer.undrain(pod)
        elif not ready(pod) or syncer.drain(pod):
            kube.delete(pod)


def _cost(pod: Object, syncer: Syncer) -> tuple[bool, bool, bool, bool]:
    """Those already chosen go first, then the not ready, the idle, the draining and the running."""
    node = syncer.node(pod)
    return not _leaving(pod), ready(pod), bool(node and node.busy), not (node and "DRAIN" in node.states)


def _doomed(node_set: Object, pods: list[Object], revision: str) -> dict[str, str]:
    """The pods to remove now, with the reason for each. `pods` has the cheapest first."""
    desired = _desired(node_set)
    surplus = max(0, len(pods) - desired)
    doomed = {key_of(pod)[1]: "ScalingDeleteScheduled" for pod in pods[:surplus]}
    limit = str(node_set["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"])
    allowed = math.ceil(desired * int(limit[:-1]) / 100) if limit.endswith("%") else int(limit)
    budget = max(1, allowed) - (desired - sum(map(ready, pods[surplus:])))
    for pod in pods[surplus:]:
        if pod["metadata"]["labels"][_REVISION] != revision and (budget > 0 or not ready(pod)):
            doomed[key_of(pod)[1]] = "RollingDeleteScheduled"
            budget -= ready(pod)
    return doomed


def _report(kube: Kube, node_set: Object, pods: list[Object], revision: str, syncer: Syncer) -> None:
    desired, up = _desired(node_set), sum(map(ready, pods))
    scheduled = [pod for pod in pods if pod["spec"].get("nodeName")]
    nodes = list(filter(None, map(syncer.node, pods)))
    status = {
        "desiredNumberScheduled": desired,
        "currentNumberScheduled": len(scheduled),
        "updatedNumberScheduled": sum(pod["metadata"]["labels"][_REVISION] == revision for pod in scheduled),
        "numberFeasible": desired,
        "numberReady": up,
        "numberUnavailable": max(0, desired - up),
        "numberMisscheduled": 0,
        "numberRunning": sum(node.busy for node in nodes),
        "numberDrain": sum("DRAIN" in node.states for node in nodes),
    }
    kube.set_status(node_set, status)
