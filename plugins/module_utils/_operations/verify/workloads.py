"""Checks of the cluster's Kubernetes objects: conditions, rollouts, claims, images and drift."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..._model.findings import Failure, Finding, blocker, blockers, settle, warning
from ..._model.objects import Object, Ref
from ..._model.plan import Change
from ..._model.pod_trouble import WORKLOADS, pod_selector
from ..._model.readiness import Target, rolled_out
from ..._model.tree import dig, leaves
from ..._model.verify import nodes
from ..._model.verify.checks import Verdict, skipped
from ..._model.verify.pods import Container, Pod
from ..._model.version import slurm_release
from ..._model.wording import counted, some
from ..._platforms.interface import Daemon, Stage
from ..cluster import record
from ..cluster.planning import plan_cluster
from .evidence import Evidence, once

# An operator that reports no generation is given this long to be taken as having seen the last change.
_REACTION_SECONDS = 12
_CREATE = "Run the create playbook to undo it, or put it into the description. The plan playbook shows the cost."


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
            objects = list(filter(None, [evidence.survey.live.get(Ref(target.api_version, target.kind, target.name))]))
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
            findings.append(blocker("condition-unmet", each.subject, _explained(evidence, each, "; ".join(lacks)), fix))
    return Verdict(counted(len(resources), "resource"), findings) if resources else skipped("No resources")


def rollouts(evidence: Evidence) -> Verdict:
    workloads = [each for each in awaited(evidence) if _has_pods(evidence, each)]
    fix = "Correct what the pods' reasons name. If there is none, run the create playbook, which waits for the roll."
    findings = [
        blocker("not-rolled-out", each.subject, _explained(evidence, each, each.lacks), fix)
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
            pods = evidence.survey.live.peek("v1", "Pod", each.target.namespace, selector) or []
            causes = [trouble for pod in pods for trouble in Pod.of(pod).troubles]
        elif each.stage.explain and (said := each.stage.explain(evidence.survey.live, each.obj)):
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
        yield blocker("claim-missing", str(ref), "A pod mounts it, and it does not exist.", "Restore or create it.")
    elif dig(claim, "metadata", "deletionTimestamp"):
        volume = dig(claim, "spec", "volumeName", default="its volume")
        fix = f"Set the reclaim policy of {volume} to Retain and take a backup before any pod restarts."
        yield blocker("claim-terminating", str(ref), "It is being deleted, and goes when its last pod stops.", fix)
    elif lacks := rolled_out(claim):
        reason = f"It is not bound: {lacks} (class {dig(claim, 'spec', 'storageClassName', default='none')})."
        yield blocker("claim-unbound", str(ref), reason, "Check its StorageClass, its events and the quota.")
    for condition in dig(claim, "status", "conditions", default=[]):
        if condition["type"].endswith("Error") and condition["status"] == "True":
            reason = f"{condition['type']}: {condition.get('message', 'no message')}"
            yield warning("claim-error", str(ref), reason, "Look at the claim's events.")


def images(evidence: Evidence) -> Verdict:
    queue = []
    with suppress(Failure):  # The jobs only add to the explanation.
        queue = evidence.queue()
    findings = [finding for group in evidence.groups() for finding in nodes.mixed_images(group, queue)]
    running: dict[str, set[Container]] = defaultdict(set)
    for daemon, door in evidence.desired.doors.items():
        if daemon is not Daemon.DATABASE:
            for pod in evidence.daemon_pods(daemon):
                running[daemon.value].update(_bare(pod.containers.get(door.container)))
    for group in evidence.groups():
        for pod in group.pods.values():
            running[f"group {group.name}"].update(_bare(pod.containers.get(nodes.SLURMD)))
    findings += [*_moved_tags(running), *_mixed_releases(running)]
    return Verdict(counted(len({each.image for found in running.values() for each in found}), "image"), findings)


def _bare(container: Container | None) -> list[Container]:
    return [Container(container.image, container.digest)] if container else []


def _moved_tags(running: dict[str, set[Container]]) -> Iterator[Finding]:
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for who, found in running.items():
        for each in (each for each in found if each.digest):
            digests[each.image][each.digest] = f"{each.digest[:19]} in {who}"
    for image, users in digests.items():
        if len(users) > 1:
            reason = f"The image {image} runs in several builds: {some(users.values())}."
            yield warning("tag-moved", "slipway_images", reason, "Pin the image by its digest.")


def _mixed_releases(running: dict[str, set[Container]]) -> Iterator[Finding]:
    releases: dict[str, list[str]] = defaultdict(list)
    for who, found in running.items():
        for release in filter(None, {slurm_release(each.image) for each in found}):
            releases[release].append(who)
    if len(releases) > 1:
        which = "; ".join(f"{release} in {some(who)}" for release, who in sorted(releases.items()))
        reason = f"The images are of several Slurm releases: {which}."
        yield warning("mixed-releases", "slipway_images", reason, "Finish the upgrade.")


def drift(evidence: Evidence) -> Verdict:
    """What `create` would do. The record and people's new homes are its work too, but are no drift."""
    plan = plan_cluster(evidence.survey.tools, evidence.described).whole
    recorded = record.spec(evidence.described).name
    changes = [each for each in plan.changes if each.ref.name != recorded and each.ref.api_version != "slurm"]
    refusals = blockers(settle(plan.findings, evidence.described.allow, "slipway_allow"))
    findings = [*(blocker("drift", str(each.ref), _difference(each), _CREATE) for each in changes), *refusals]
    return Verdict(f"{counted(len(changes), 'object')} to change" if changes or not refusals else "Refused", findings)


def _difference(change: Change) -> str:
    before, after = (dict(leaves(side or {})) for side in (change.before, change.after))
    fields = [".".join(path) for path in {**before, **after} if before.get(path) != after.get(path)]
    what = {
        "create": "It is missing",
        "delete": "It is not in the description",
        "update": "It differs from the description" + (f" in {some(fields)}" if fields else ""),
    }
    return what[change.action.value] + (f" (create: {change.detail})." if change.detail else ".")
