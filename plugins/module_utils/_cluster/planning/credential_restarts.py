"""Restarts the pods that read a credential only when they start, once it has changed."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._kubernetes.pod_spec import secrets_of
from ..._kubernetes.readiness import Target, rolled_out
from ..._platforms.base.interface import RestartOnChange
from ..._resources.wait import wait_for
from ..context import Cluster

# A Job's next pod reads the Secret anyway, and a worker must be drained first, which is its operator's work.
_REPLACED_BY = ("ReplicaSet", "StatefulSet")


def plan_credential_restarts(cluster: Cluster, changes: Sequence[Change]) -> Plan:
    """The plan that restarts such pods, and any that is older than its Secret, as after a killed run or an edit."""
    secrets = (each for each in changes if each.ref.kind == "Secret" and each.action is Action.UPDATE)
    updated = {each.ref for each in secrets if each.detail.startswith("sets ")}
    stale = {
        Ref.of(pod): (pod, rule.secret)
        for rule in cluster.desired.restarts_on_change
        for pod in _readers(cluster, rule)
        if rule.secret in updated or pod["metadata"]["creationTimestamp"] < _written(cluster, rule)
    }
    restarts = tuple(
        Change(Action.UPDATE, ref, impact=Impact.RESTARTS, detail=f"restarts it to reread {secret.subject}")
        for ref, (_, secret) in stale.items()
    )
    return Plan(restarts, calls=(partial(_restart, cluster, [pod for pod, _ in stale.values()]),) if stale else ())


def _readers(cluster: Cluster, rule: RestartOnChange) -> Iterator[Object]:
    for pod in cluster.live.find("v1", "Pod", rule.secret.namespace, rule.pods):
        staying = not dig(pod, "metadata", "deletionTimestamp")
        if staying and _owner(pod) and rule.secret.name in secrets_of(pod["spec"]):
            yield pod


def _owner(pod: Object) -> Object | None:
    owners = dig(pod, "metadata", "ownerReferences", default=[])
    return next((each for each in owners if each["kind"] in _REPLACED_BY), None)


def _written(cluster: Cluster, rule: RestartOnChange) -> str:
    """When the key's writer last changed the Secret, by the API server's clock, as a pod's creation is."""
    entries = dig(cluster.live.get(rule.secret), "metadata", "managedFields", default=[])
    writes = (each for each in entries if dig(each, "fieldsV1", "f:data", f"f:{rule.key}") is not None)
    return max((each.get("time", "") for each in writes), default="")


def _restart(cluster: Cluster, pods: Sequence[Object]) -> None:
    kube = cluster.clients.kube
    now = kube.get_all(map(Ref.of, pods))
    # The release may have replaced some of them by now.
    left = [pod for pod in pods if dig(now[Ref.of(pod)], "metadata", "uid") == pod["metadata"]["uid"]]
    for pod in left:
        kube.delete_this(pod)
    waits = [target for pod in left for target in _replaced(pod)]
    wait_for(kube, waits, cluster.description.timeout, cluster.clients.progress)


def _replaced(pod: Object) -> Iterator[Target]:
    ref, owner = Ref.of(pod), _owner(pod) or {}
    is_new = partial(_is_new, pod["metadata"]["uid"])
    if owner["kind"] == "StatefulSet":
        yield Target.of(ref, test=is_new)
    else:
        # For a moment after the pod has gone, its Deployment still counts it as available.
        labels = (f"{key}={value}" for key, value in pod["metadata"]["labels"].items() if key != "pod-template-hash")
        yield Target("v1", "Pod", namespace=ref.namespace, labels=",".join(labels), test=is_new)
        yield Target("apps/v1", "Deployment", owner["name"].rpartition("-")[0], ref.namespace)


def _is_new(uid: str, pod: Object) -> str | None:
    if pod["metadata"]["uid"] == uid:
        return "it has not been replaced"
    # An evicted pod stays listed beside the one that took its place.
    return None if dig(pod, "status", "phase") == "Failed" else rolled_out(pod)
