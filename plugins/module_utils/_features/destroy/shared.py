"""What a destroyed cluster shared with others: the operator, its CRDs and the namespace."""

from collections.abc import Collection, Iterator
from functools import partial

from ..._cluster.context import Cluster
from ..._cluster.delivery.registry import delivery_of
from ..._core.findings import Finding, Id, blocker, note
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._kubernetes.manifests import CRD
from ..._kubernetes.readiness import Target, absent
from ..._platforms.base import owned
from ..._platforms.base.interface import Part
from ..._resources.deletions import UNGUARDED
from ..._resources.release import plan_release
from ..._resources.wait import wait_for

OPERATOR, CRDS, NAMESPACE = "operator", "crds", "namespace"


def plan_operator_removal(
    cluster: Cluster, going: Collection[Ref], purge: Collection[str]
) -> tuple[Plan, list[Finding]]:
    """The plan, and a note for each release that stays. An unused operator goes, unless CRDs would go with it."""
    kube, delivery = cluster.clients.kube, delivery_of(cluster.description)
    if stays := delivery.uninstall_refusal():
        return Plan(), [stays]
    stages = [stage for stage in reversed(cluster.desired.stages) if stage.part is Part.OPERATOR]
    releases = [(stage.release, delivery.objects(cluster, stage.release)) for stage in stages if stage.release]
    crds = [crd for _, refs in releases for ref in refs if ref.kind == CRD if (crd := cluster.live.get(ref))]
    users = [ref for ref in _users(cluster, crds) if ref not in going] if any(refs for _, refs in releases) else []
    if users and CRDS in purge:
        reason = f"Deleting the CRDs would delete {users[0]}, which this run keeps."
        return Plan(findings=(blocker(Id.STILL_IN_USE, "slipway_purge", reason, "Leave 'crds' out."),)), []
    plans, notes = [], []
    for release, refs in releases:
        needs = CRDS if any(ref.kind == CRD for ref in refs) else OPERATOR if users else ""
        if refs and needs and needs not in purge:
            reason = f"The release {release.name} stays: " + (f"{users[0]} uses it." if users else "it holds CRDs.")
            notes.append(note(Id.KEPT, "slipway_operator", reason, f"To delete it, add '{needs}' to slipway_purge."))
        elif refs:
            plans.append(plan_release(kube, cluster.clients.helm, release, "absent", deletions=UNGUARDED).plan)
    return Plan.of(plans), notes


def _users(cluster: Cluster, crds: list[Object]) -> Iterator[Ref]:
    kinds = {(group.ref.api_version, group.ref.kind) for group in cluster.desired.workers}
    for crd in crds:
        version = next(each["name"] for each in crd["spec"]["versions"] if each["storage"])
        kinds.add((f"{crd['spec']['group']}/{version}", crd["spec"]["names"]["kind"]))
    for api_version, kind in sorted(kinds):
        yield from map(Ref.of, cluster.live.find(api_version, kind))


def plan_namespace_removal(
    cluster: Cluster, candidates: list[Object], going: Collection[Ref], purge: Collection[str]
) -> Plan:
    ref = Ref("v1", "Namespace", cluster.description.namespace)
    if NAMESPACE not in purge or not cluster.live.get(ref):
        return Plan()
    kube = cluster.clients.kube
    wait = partial(wait_for, kube, [Target("v1", "Namespace", ref.name, test=absent)], cluster.description.timeout)
    return Plan(
        (Change(Action.DELETE, ref, impact=Impact.DESTROYS_DATA, detail="deletes all that is left in it"),),
        tuple(_review_contents(cluster, [obj for obj in candidates if Ref.of(obj) not in going], purge)),
        (partial(kube.delete, ref), wait),
    )


def _review_contents(cluster: Cluster, staying: list[Object], purge: Collection[str]) -> Iterator[Finding]:
    releases = (stage.release for stage in cluster.desired.stages if stage.part is Part.OPERATOR)
    namespaces = {release.namespace for release in releases if release}
    if cluster.description.namespace in namespaces and CRDS not in purge:
        reason = "The operator's releases are in this namespace."
        yield blocker(Id.STILL_IN_USE, "slipway_purge", reason, "Purge 'crds' too, or leave 'namespace' out.")
    for obj in staying:
        owner = dig(obj, "metadata", "labels", owned.CLUSTER_LABEL, default=cluster.description.name)
        if obj["kind"] == "PersistentVolumeClaim" or owner != cluster.description.name:
            reason = f"Deleting the namespace would delete {Ref.of(obj).subject}, which this run keeps."
            fix = "Purge or delete that too, or leave 'namespace' out."
            yield blocker(Id.STILL_IN_USE, "slipway_purge", reason, fix)
