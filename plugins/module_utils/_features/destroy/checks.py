"""What stands in the way of destroying a cluster, and the notes on what stays."""

from collections.abc import Collection, Iterator

from ..._cluster.context import Cluster
from ..._cluster.delivery.registry import INSTALLER_KINDS
from ..._cluster.nodes.jobs import jobs_in_the_way
from ..._core.findings import Finding, Id, blocker, hazard, note, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.deletion_guard import argocd_mark
from . import shared
from .deletion_plan import CLAIMS, KEYS, DeletionPlan

_CATEGORIES = (CLAIMS, KEYS, shared.NAMESPACE, shared.CRDS, shared.OPERATOR)


def review_purge(purge: Collection[str], deletion: DeletionPlan) -> Iterator[Finding]:
    """The entries that match nothing. An object's name only warns, since an earlier purge may have deleted it."""
    fix = f"Use: {', '.join([*_CATEGORIES, *(Ref.of(obj).subject for _, obj in deletion.kept)])}."
    for entry in sorted({*purge} - {*_CATEGORIES, *(Ref.of(obj).subject for obj in deletion.purged)}):
        finding = warning if "/" in entry else blocker
        yield finding(Id.INVALID_VALUE, "slipway_purge", f"'{entry}' names nothing.", fix)


def review_jobs(cluster: Cluster) -> list[Finding]:
    return jobs_in_the_way(cluster, "Destroying the cluster", if_unknown=Id.SLURM_SILENT)


def review_kept(cluster: Cluster, deletion: DeletionPlan) -> Iterator[Finding]:
    """Notes on what stays, and the hazards of deletions that would harm it."""
    for category in (CLAIMS, KEYS):
        if names := [Ref.of(obj).subject for each, obj in deletion.kept if each == category]:
            fix = f"To delete them, add '{category}' or single names to slipway_purge."
            yield note(Id.KEPT, "slipway_purge", f"These stay for the next create: {', '.join(names)}.", fix)
    if any(category == CLAIMS for category, _ in deletion.kept):
        for ref in (Ref.of(obj) for obj in deletion.purged if _has_password(cluster, obj)):
            reason = "It has the only password of a database whose volume stays."
            fix = "Keep it, or purge 'claims' too."
            yield hazard(Id.DELETES_STATEFUL, str(ref), reason, fix, subject=ref.subject, destroys_data=True)
    for ref in (ref for ref, orphan in deletion.removals.items() if orphan):
        if finalizers := dig(cluster.live.get(ref), "metadata", "finalizers"):
            reason = f"Its operator acts on deletion ({', '.join(finalizers)}), and may delete what should stay."
            fix = "Back up first."
            yield hazard(Id.OWNER_FINALIZER, str(ref), reason, fix, subject=ref.subject, destroys_data=True)


def _has_password(cluster: Cluster, obj: Object) -> bool:
    """Whether it holds a password. The keys' names count too, as a cluster that has gone names no Secret."""
    keys = dig(obj, "data", default={}) if obj["kind"] == "Secret" else ()
    return Ref.of(obj) in cluster.persistent_state.passwords or any(key.lower().endswith("password") for key in keys)


def review_managed_in_git(cluster: Cluster, deletion: DeletionPlan) -> Iterator[Finding]:
    """A hazard for the object that stands for the whole cluster, if a parent Application would make it again."""
    kinds = (*INSTALLER_KINDS, *(kind.name for kind in cluster.platform.kinds if kind.whole_cluster))
    for ref in (each for each in deletion.removals if each.kind in kinds):
        if argocd_mark(cluster.live.get(ref) or {}):
            reason = "Argo CD keeps this as it is in Git, and would bring the cluster back."
            fix = "Remove it from Git first, or stop its parent Application from syncing."
            yield hazard(Id.COMES_BACK, str(ref), reason, fix, subject=ref.subject)
