"""What a destroyed cluster shared with others: the operator, its CRDs and the namespace."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from ..._model.findings import Finding, blocker, note
from ..._model.manifests import CRD
from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.readiness import Target, absent
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.interface import Part
from ..cluster.survey import Survey
from ..release import plan_release
from ..wait import wait_for
from .belongings import released

OPERATOR, CRDS, NAMESPACE = "operator", "crds", "namespace"


def plan_operator_removal(seen: Survey, going: Collection[Ref], purge: Collection[str]) -> Plan:
    """An operator that nothing else uses goes, unless CRDs would go with it."""
    if seen.description.delivery == "argocd":
        reason, fix = "The operator's Applications stay.", "Delete them in Argo CD if nothing uses them."
        return Plan(findings=(note("kept", "slipway_operator", reason, fix),))
    stages = [stage for stage in reversed(seen.desired.stages) if stage.part is Part.OPERATOR]
    releases = [(stage.release, released(seen, stage.release)) for stage in stages if stage.release]
    crds = [crd for _, refs in releases for ref in refs if ref.kind == CRD if (crd := seen.live.get(ref))]
    users = [ref for ref in _users(seen, crds) if ref not in going] if any(refs for _, refs in releases) else []
    if users and CRDS in purge:
        reason = f"Deleting the CRDs would delete {users[0]}, which this run keeps."
        return Plan(findings=(blocker("still-in-use", "slipway_purge", reason, "Leave 'crds' out."),))
    plans = []
    for release, refs in releases:
        needs = CRDS if any(ref.kind == CRD for ref in refs) else OPERATOR if users else ""
        if refs and needs and needs not in purge:
            reason = f"The release {release.name} stays: " + (f"{users[0]} uses it." if users else "it holds CRDs.")
            plans.append(Plan(findings=(note("kept", "slipway_operator", reason, _purge_fix(needs)),)))
        elif refs:
            plan = plan_release(seen.tools.kube, seen.tools.helm, release, "absent").plan
            plans.append(replace(plan, findings=tuple(f for f in plan.findings if f.id != "deletes-stateful")))
    return Plan.of(plans)


def _purge_fix(word: str) -> str:
    return f"To delete it, add '{word}' to slipway_purge."


def _users(seen: Survey, crds: list[Object]) -> Iterator[Ref]:
    kinds = {(group.ref.api_version, group.ref.kind) for group in seen.desired.workers}
    for crd in crds:
        version = next(each["name"] for each in crd["spec"]["versions"] if each["storage"])
        kinds.add((f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"]))
    for api_version, kind in sorted(kinds):
        yield from map(Ref.of, seen.live.find(api_version, kind))


def plan_namespace_removal(seen: Survey, nearby: list[Object], going: Collection[Ref], purge: Collection[str]) -> Plan:
    ref = Ref("v1", "Namespace", seen.description.namespace)
    if NAMESPACE not in purge or not seen.live.get(ref):
        return Plan()
    kube = seen.tools.kube
    wait = partial(wait_for, kube, [Target("v1", "Namespace", ref.name, test=absent)], seen.description.timeout)
    return Plan(
        (Change(Action.DELETE, ref, impact=Impact.DESTROYS_DATA, detail="deletes all that is left in it"),),
        tuple(_occupants(seen, [obj for obj in nearby if Ref.of(obj) not in going], purge)),
        (partial(kube.delete, ref), wait),
    )


def _occupants(seen: Survey, staying: list[Object], purge: Collection[str]) -> Iterator[Finding]:
    homes = {stage.release.namespace for stage in seen.desired.stages if stage.part is Part.OPERATOR and stage.release}
    if seen.description.namespace in homes and CRDS not in purge:
        reason = "The operator's releases are in this namespace."
        yield blocker("still-in-use", "slipway_purge", reason, "Purge 'crds' too, or leave 'namespace' out.")
    for obj in staying:
        cluster = dig(obj, "metadata", "labels", owned.CLUSTER_LABEL, default=seen.description.name)
        if obj["kind"] == "PersistentVolumeClaim" or cluster != seen.description.name:
            reason = f"Deleting the namespace would delete {Ref.of(obj).subject}, which this run keeps."
            fix = "Purge or delete that too, or leave 'namespace' out."
            yield blocker("still-in-use", "slipway_purge", reason, fix)
