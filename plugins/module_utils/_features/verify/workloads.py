"""Checks of the cluster's Kubernetes objects: conditions, rollouts and claims."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._cluster.waiting import Poll
from ..._core.findings import Finding, Id, blocker, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.wording import counted, listed_few
from ..._kubernetes.pod_trouble import WORKLOADS, pod_selector
from ..._kubernetes.readiness import Target, rolled_out
from ..._platforms.base.interface import Daemon, Stage
from .context import CheckContext, once
from .pods import Pod
from .verdict import Verdict, skipped

# An operator that reports no generation is given this long to be taken as having seen the last change.
_REACTION_SECONDS = 12


@dataclass(frozen=True)
class Awaited:
    """One object that `create` would wait for, and why it is not ready. `obj` is None where it does not exist."""

    stage: Stage
    target: Target
    obj: Object | None
    pending: str | None

    @property
    def subject(self) -> str:
        return str(Ref.of(self.obj) if self.obj else self.target)


@once
def awaited(context: CheckContext) -> list[Awaited]:
    poll = Poll(context.cluster.clients, 2, 2, timeout=_REACTION_SECONDS)
    found = _read_awaited(context)
    while any("seen the current generation" in (each.pending or "") for each in found) and not poll.expired:
        poll.sleep("Waiting for the operator to see the last change")
        found = _read_awaited(context)
    return found


def _read_awaited(context: CheckContext) -> list[Awaited]:
    listed: dict[tuple[str, str, str, str], list[Object]] = {}
    found = []
    for stage, target in ((each, wait) for each in context.desired.stages for wait in each.waits):
        if target.namespace:
            query = (target.api_version, target.kind, target.namespace, target.labels)
            listed[query] = listed[query] if query in listed else context.kube.list(*query)
            objects = [obj for obj in listed[query] if target.name in ("", obj["metadata"]["name"])]
        else:
            objects = list(filter(None, [context.cluster.live.get(Ref(target.api_version, target.kind, target.name))]))
        found += [Awaited(stage, target, obj, target.test(obj)) for obj in objects]
        found += [] if objects else [Awaited(stage, target, None, "it does not exist")]
    return found


def _has_pods(context: CheckContext, each: Awaited) -> bool:
    return each.target.kind in (*WORKLOADS, *(group.ref.kind for group in context.desired.workers))


def conditions(context: CheckContext) -> Verdict:
    resources = [each for each in awaited(context) if each.target.kind not in WORKLOADS]
    findings = []
    for each in resources:
        faults = [
            f"{condition['type']} is True ({condition.get('message') or condition.get('reason')})"
            for condition in dig(each.obj, "status", "conditions", default=[])
            if condition.get("status") == "True" and condition["type"].endswith(("Failure", "Failed", "Degraded"))
        ]
        if pending := ([each.pending] if each.pending and not _has_pods(context, each) else faults):
            fix = "Correct what the condition names. The operator's log says more."
            reason = _explained(context, each, "; ".join(pending))
            findings.append(blocker(Id.CONDITION_UNMET, each.subject, reason, fix))
    return Verdict(counted(len(resources), "resource"), findings) if resources else skipped("No resources")


def rollouts(context: CheckContext) -> Verdict:
    workloads = [each for each in awaited(context) if _has_pods(context, each)]
    fix = "Correct what the pods' reasons name. If there is none, run the create playbook, which waits for the roll."
    findings = [
        blocker(Id.NOT_ROLLED_OUT, each.subject, _explained(context, each, each.pending), fix)
        for each in workloads
        if each.pending
    ]
    return Verdict(counted(len(workloads), "workload"), findings)


def _explained(context: CheckContext, each: Awaited, pending: str) -> str:
    causes: list[str] = []
    if each.obj:
        own = (group.pods for group in context.desired.workers if group.ref == Ref.of(each.obj))
        selector = each.target.pods or pod_selector(each.obj) or next(own, "")
        if selector and each.target.namespace == context.namespace:
            causes = [trouble for pod in context.pods_of(selector) for trouble in pod.troubles]
        elif selector:
            pods = context.cluster.live.peek("v1", "Pod", each.target.namespace, selector) or []
            causes = [trouble for pod in pods for trouble in Pod.of(pod).troubles]
        elif each.stage.explain and (said := each.stage.explain(context.cluster.live, each.obj)):
            causes = [said.reason if isinstance(said, Finding) else said]
    return f"It is not ready: {pending}." + (f" Behind it: {listed_few(causes, '; ').rstrip('.')}." if causes else "")


def claims(context: CheckContext) -> Verdict:
    pods = [pod for daemon in Daemon for pod in context.daemon_pods(daemon)]
    pods += [pod for group in context.groups() for pod in group.pods.values()]
    mounted = {name for pod in pods for name in pod.claims}
    existing = context.kube.list("v1", "PersistentVolumeClaim", context.namespace)
    found = {Ref.of(claim).name: claim for claim in existing}
    names = sorted(mounted | ({need.name for need in context.desired.needs.claims} & found.keys()))
    refs = (Ref("v1", "PersistentVolumeClaim", name, context.namespace) for name in names)
    findings = [finding for ref in refs for finding in _claim(ref, found.get(ref.name))]
    return Verdict(counted(len(names), "claim"), findings) if names else skipped("No claims")


def _claim(ref: Ref, claim: Object | None) -> Iterator[Finding]:
    if not claim:
        yield blocker(Id.CLAIM_MISSING, str(ref), "A pod mounts it, and it does not exist.", "Restore or create it.")
    elif dig(claim, "metadata", "deletionTimestamp"):
        volume = dig(claim, "spec", "volumeName", default="its volume")
        fix = f"Set the reclaim policy of {volume} to Retain and take a backup before any pod restarts."
        yield blocker(Id.CLAIM_TERMINATING, str(ref), "It is being deleted, and goes when its last pod stops.", fix)
    elif pending := rolled_out(claim):
        reason = f"It is not bound: {pending} (class {dig(claim, 'spec', 'storageClassName', default='none')})."
        yield blocker(Id.CLAIM_UNBOUND, str(ref), reason, "Check its StorageClass, its events and the quota.")
    for condition in dig(claim, "status", "conditions", default=[]):
        if condition["type"].endswith("Error") and condition["status"] == "True":
            reason = f"{condition['type']}: {condition.get('message', 'no message')}"
            yield warning(Id.CLAIM_ERROR, str(ref), reason, "Look at the claim's events.")
