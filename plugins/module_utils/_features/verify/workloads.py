"""Checks of the cluster's Kubernetes objects: conditions, rollouts and claims."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.wording import counted, some
from ..._kubernetes.pod_trouble import WORKLOADS, pod_selector
from ..._kubernetes.readiness import Target, rolled_out
from ..._platforms.base.interface import Daemon, Stage
from .checks import Verdict, skipped
from .evidence import Evidence, once
from .pods import Pod

# An operator that reports no generation is given this long to be taken as having seen the last change.
_REACTION_SECONDS = 12


@dataclass(frozen=True)
class Awaited:
    """One object that `create` would wait for, and what it lacks now. `obj` is None where it does not exist."""

    stage: Stage
    target: Target
    obj: Object | None
    lacks: str | None

    @property
    def subject(self) -> str:
        return str(Ref.of(self.obj) if self.obj else self.target)


@once
def awaited(evidence: Evidence) -> list[Awaited]:
    deadline = time.monotonic() + _REACTION_SECONDS
    found = _look(evidence)
    while any("seen the current generation" in (each.lacks or "") for each in found) and time.monotonic() < deadline:
        time.sleep(2)
        found = _look(evidence)
    return found


def _look(evidence: Evidence) -> list[Awaited]:
    listed: dict[tuple[str, str, str, str], list[Object]] = {}
    found = []
    for stage, target in ((each, wait) for each in evidence.desired.stages for wait in each.waits):
        if target.namespace:
            query = (target.api_version, target.kind, target.namespace, target.labels)
            listed[query] = listed[query] if query in listed else evidence.kube.list(*query)
            objects = [obj for obj in listed[query] if target.name in ("", obj["metadata"]["name"])]
        else:
            objects = list(filter(None, [evidence.cluster.live.get(Ref(target.api_version, target.kind, target.name))]))
        found += [Awaited(stage, target, obj, target.test(obj)) for obj in objects]
        found += [] if objects else [Awaited(stage, target, None, "it does not exist")]
    return found


def _has_pods(evidence: Evidence, each: Awaited) -> bool:
    return each.target.kind in (*WORKLOADS, *(group.ref.kind for group in evidence.desired.workers))


def conditions(evidence: Evidence) -> Verdict:
    resources = [each for each in awaited(evidence) if each.target.kind not in WORKLOADS]
    findings = []
    for each in resources:
        faults = [
            f"{condition['type']} is True ({condition.get('message') or condition.get('reason')})"
            for condition in dig(each.obj, "status", "conditions", default=[])
            if condition.get("status") == "True" and condition["type"].endswith(("Failure", "Failed", "Degraded"))
        ]
        if lacks := ([each.lacks] if each.lacks and not _has_pods(evidence, each) else faults):
            fix = "Correct what the condition names. The operator's log says more."
            findings.append(
                blocker(Id.CONDITION_UNMET, each.subject, _explained(evidence, each, "; ".join(lacks)), fix)
            )
    return Verdict(counted(len(resources), "resource"), findings) if resources else skipped("No resources")


def rollouts(evidence: Evidence) -> Verdict:
    workloads = [each for each in awaited(evidence) if _has_pods(evidence, each)]
    fix = "Correct what the pods' reasons name. If there is none, run the create playbook, which waits for the roll."
    findings = [
        blocker(Id.NOT_ROLLED_OUT, each.subject, _explained(evidence, each, each.lacks), fix)
        for each in workloads
        if each.lacks
    ]
    return Verdict(counted(len(workloads), "workload"), findings)


def _explained(evidence: Evidence, each: Awaited, lacks: str) -> str:
    causes: list[str] = []
    if each.obj:
        own = (group.pods for group in evidence.desired.workers if group.ref == Ref.of(each.obj))
        selector = each.target.pods or pod_selector(each.obj) or next(own, "")
        if selector and each.target.namespace == evidence.namespace:
            causes = [trouble for pod in evidence.pods_of(selector) for trouble in pod.troubles]
        elif selector:
            pods = evidence.cluster.live.peek("v1", "Pod", each.target.namespace, selector) or []
            causes = [trouble for pod in pods for trouble in Pod.of(pod).troubles]
        elif each.stage.explain and (said := each.stage.explain(evidence.cluster.live, each.obj)):
            causes = [said.reason if isinstance(said, Finding) else said]
    return f"It is not ready: {lacks}." + (f" Behind it: {some(causes, '; ').rstrip('.')}." if causes else "")


def claims(evidence: Evidence) -> Verdict:
    pods = [pod for daemon in Daemon for pod in evidence.daemon_pods(daemon)]
    pods += [pod for group in evidence.groups() for pod in group.pods.values()]
    mounted = {name for pod in pods for name in pod.claims}
    existing = evidence.kube.list("v1", "PersistentVolumeClaim", evidence.namespace)
    found = {Ref.of(claim).name: claim for claim in existing}
    names = sorted(mounted | ({need.name for need in evidence.desired.needs.claims} & found.keys()))
    findings = [
        finding
        for name in names
        for finding in _claim(Ref("v1", "PersistentVolumeClaim", name, evidence.namespace), found.get(name))
    ]
    return Verdict(counted(len(names), "claim"), findings) if names else skipped("No claims")


def _claim(ref: Ref, claim: Object | None) -> Iterator[Finding]:
    if not claim:
        yield blocker(Id.CLAIM_MISSING, str(ref), "A pod mounts it, and it does not exist.", "Restore or create it.")
    elif dig(claim, "metadata", "deletionTimestamp"):
        volume = dig(claim, "spec", "volumeName", default="its volume")
        fix = f"Set the reclaim policy of {volume} to Retain and take a backup before any pod restarts."
        yield blocker(Id.CLAIM_TERMINATING, str(ref), "It is being deleted, and goes when its last pod stops.", fix)
    elif lacks := rolled_out(claim):
        reason = f"It is not bound: {lacks} (class {dig(claim, 'spec', 'storageClassName', default='none')})."
        yield blocker(Id.CLAIM_UNBOUND, str(ref), reason, "Check its StorageClass, its events and the quota.")
    for condition in dig(claim, "status", "conditions", default=[]):
        if condition["type"].endswith("Error") and condition["status"] == "True":
            reason = f"{condition['type']}: {condition.get('message', 'no message')}"
            yield warning(Id.CLAIM_ERROR, str(ref), reason, "Look at the claim's events.")
