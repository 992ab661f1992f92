"""Removing a cluster so that a later `create` picks up where it left off."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial

from ..._clients.kube.api import NotFound
from ..._clients.slurm import SlurmError
from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.data import owned_objects, retention
from ..._cluster.description import accept
from ..._cluster.journal import unfinished
from ..._cluster.nodes import reasons
from ..._cluster.preflight import permissions
from ..._cluster.running import nodes_by_group
from ..._cluster.waiting import until
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, blockers, hazard, note, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._engine.unported import journaled, obstacles, settled
from ..._kubernetes.deletion_guard import argocd_mark
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import PersistentState
from ..._slurm.state import listed
from . import shared
from .deletion_plan import CLAIMS, KEYS, Dismantling, dismantle
from .summary import summary, without_backup

WORDS = (CLAIMS, KEYS, shared.NAMESPACE, shared.CRDS, shared.OPERATOR)
# The claims outlive the cluster. Any other journal may hold their only password, or say that they are half replaced.
_SUPERSEDED = ("upgrade",)


def destroy(
    clients: Clients, description: Description, purge: Collection[str], gate: Sequence[Finding]
) -> tuple[Plan, list[str]]:
    """The plan, and the lines that list what goes and what stays. `gate` are findings that stop only a real run."""
    cluster = observe(clients, description)
    nearby = owned_objects.around(cluster)
    persistent = cluster.persistent_state
    # The record says what the kept state and records need of the next create.
    words = {**dict.fromkeys([*persistent.keys, *persistent.passwords], KEYS), last_applied.ref(description): CLAIMS}
    parts = dismantle(owned_objects.roots(cluster, nearby), nearby, words, partial(_purges, purge))
    going = {removal.ref for removal in parts.removals}
    after = Plan.of(
        [
            shared.plan_operator_removal(cluster, going, purge),
            shared.plan_namespace_removal(cluster, nearby, going, purge),
        ]
    )
    findings = [*(() if clients.check_mode else gate), *_misspelt(purge, parts), *_jobs(cluster)]
    findings += [
        *_kept(cluster, parts, persistent),
        *obstacles(clients, description, "destroy", supersedes=_SUPERSEDED),
    ]
    findings += [*without_backup(cluster, parts), *_kept_in_git(cluster, parts)]
    if parts.removals or after.changes:
        marks = [Change(Action.UPDATE, Ref.of(obj), after=obj) for _, obj in parts.kept]
        findings += permissions.check(cluster, [*_changes(parts), *marks, *after.changes])
    plan = settled(description, Plan.of([Plan(tuple(_changes(parts)), tuple(findings)), after]))
    text = summary(cluster, parts, after.changes, plan.findings)
    if clients.check_mode or blockers(plan.findings):
        return plan, text
    if parts.removals or unfinished(clients, description):
        with journaled(clients, description, "destroy", supersedes=_SUPERSEDED) as journal:
            # Saved, since a dependent cannot be told from a stranger once its owner has gone.
            listing = [(astuple(each.ref), each.orphan) for each in parts.removals]
            journal.step("drain", partial(_drain, cluster), harmless=True)
            saved = {Ref(*ref): orphan for ref, orphan in journal.step("list", lambda: listing)}
            _mark(cluster, parts)
            journal.step("delete", partial(_delete, cluster, parts.with_earlier(saved)))
    after.apply()
    return plan, text


def _purges(purge: Collection[str], word: str, obj: Object) -> bool:
    return word in purge or Ref.of(obj).subject in purge or (word == KEYS and shared.NAMESPACE in purge)


def _misspelt(purge: Collection[str], parts: Dismantling) -> Iterator[Finding]:
    """A name that matches nothing stops no run, since an earlier purge may have deleted that object."""
    fix = f"Use: {', '.join([*WORDS, *(Ref.of(obj).subject for _, obj in parts.kept)])}."
    for entry in sorted({*purge} - {*WORDS, *(Ref.of(obj).subject for obj in parts.purged)}):
        yield (warning if "/" in entry else blocker)(
            Id.INVALID_VALUE, "slipway_purge", f"'{entry}' names nothing.", fix
        )


def _changes(parts: Dismantling) -> Iterator[Change]:
    lost = set(map(Ref.of, parts.purged))
    for removal in parts.removals:
        yield Change(
            Action.DELETE, removal.ref, impact=Impact.DESTROYS_DATA if removal.ref in lost else Impact.DISRUPTIVE
        )


def _kept(cluster: Cluster, parts: Dismantling, persistent: PersistentState) -> Iterator[Finding]:
    for word in (CLAIMS, KEYS):
        if names := [Ref.of(obj).subject for kind, obj in parts.kept if kind == word]:
            fix = f"To delete them, add '{word}' or single names to slipway_purge."
            yield note(Id.KEPT, "slipway_purge", f"These stay for the next create: {', '.join(names)}.", fix)
    if any(word == CLAIMS for word, _ in parts.kept):
        for ref in (Ref.of(obj) for obj in parts.purged if _has_password(obj, persistent)):
            reason = "It has the only password of a database whose volume stays."
            yield hazard(
                Id.DELETES_STATEFUL,
                str(ref),
                reason,
                "Keep it, or purge 'claims' too.",
                subject=ref.subject,
                destroys_data=True,
            )
    for removal in parts.removals:
        if removal.orphan and (finalizers := dig(cluster.live.get(removal.ref), "metadata", "finalizers")):
            reason = f"Its operator acts on deletion ({', '.join(finalizers)}), and may delete what should stay."
            subject = removal.ref.subject
            yield hazard(
                Id.OWNER_FINALIZER, str(removal.ref), reason, "Back up first.", subject=subject, destroys_data=True
            )


def _kept_in_git(cluster: Cluster, parts: Dismantling) -> Iterator[Finding]:
    """An Application or a SunkCluster that a parent Application makes."""
    for ref in (each.ref for each in parts.removals if each.ref.kind in ("Application", "SunkCluster")):
        if argocd_mark(cluster.live.get(ref) or {}):
            reason = "Argo CD keeps this as it is in Git, and would bring the cluster back."
            fix = "Remove it from Git first, or stop its parent Application from syncing."
            yield hazard(Id.COMES_BACK, str(ref), reason, fix, subject=ref.subject)


def _has_password(obj: Object, persistent: PersistentState) -> bool:
    """Once the cluster has gone, its holdings name no Secret."""
    keys = dig(obj, "data", default={}) if obj["kind"] == "Secret" else ()
    return Ref.of(obj) in persistent.passwords or any(key.lower().endswith("password") for key in keys)


def _jobs(cluster: Cluster) -> Iterator[Finding]:
    if not any(nodes_by_group(cluster).values()):
        return
    try:
        if running := [job for job in cluster.slurm.jobs() if job.holds_nodes]:
            reason = f"The cluster runs {listed(running, 'job')}."
            yield hazard(Id.ENDS_JOBS, "slipway_nodes", reason, "Run the drain playbook, which waits for them.")
    except SlurmError as error:
        reason = f"Slurm cannot say whether jobs run: {error.why}."
        yield hazard(Id.SLURM_SILENT, "slipway_nodes", reason, "Bring slurmctld back first.")


def _drain(cluster: Cluster) -> None:
    """Then count again: a job may have started since the plan."""
    try:
        fresh = [name for name, node in cluster.slurm.nodes().items() if not node.drained]
        cluster.slurm.drain(fresh, reasons.DESTROY)
    except SlurmError:
        fresh = []
    try:
        accept(cluster.description, _jobs(cluster))
    except Failure:
        cluster.slurm.undrain(fresh)
        raise


def _mark(cluster: Cluster, parts: Dismantling) -> None:
    """So that a later purge finds them."""
    for _, obj in parts.kept:
        cluster.clients.kube.patch(
            Ref.of(obj), {"metadata": {"labels": {owned.CLUSTER_LABEL: cluster.description.name}}}
        )


def _delete(cluster: Cluster, removals: Sequence[tuple[Ref, bool]]) -> None:
    clients, description = cluster.clients, cluster.description

    def gone(refs: Sequence[Ref]) -> str | None:
        left = [ref for ref, obj in clients.kube.get_all(refs).items() if obj]
        return f"there remain the {listed(left, 'object')}" if left else None

    for ref, orphan in removals:
        if ref.kind == "Application":  # Its finalizers would have Argo CD delete everything that it tracks.
            with suppress(NotFound):
                clients.kube.patch(ref, {"metadata": {"finalizers": None}})
        retention.before_deletion(clients, ref)
        clients.kube.delete(ref, orphan=orphan)
        if orphan:  # Until it has gone, its operator would make its dependents again.
            until(clients, description, "the deletion", partial(gone, [ref]))
    until(clients, description, "the deletion", partial(gone, [ref for ref, _ in removals]))
    exec_targets = [
        exec_target.pods
        for daemon, exec_target in cluster.desired.exec_targets.items()
        if daemon is not Daemon.DATABASE
    ]

    def pods_left() -> str | None:
        pods = [
            Ref.of(pod)
            for labels in exec_targets
            for pod in clients.kube.list("v1", "Pod", description.namespace, labels)
        ]
        return f"there remain the {listed(pods, 'object')}" if pods else None

    until(clients, description, "the daemons to stop", pods_left)
