"""Removing a cluster so that a later `create` picks up where it left off."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial

from ..._clients.kube import NotFound
from ..._clients.slurm import SlurmError
from ..._model.deletion_guard import argocd_mark
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, blocker, blockers, hazard, note, warning
from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.slurm import listed
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.holdings import Holdings
from ..._platforms.interface import Daemon
from ..cluster import reasons, record
from ..cluster.argocd import Delivered
from ..cluster.converge import settled
from ..cluster.describe import accept
from ..cluster.journal import journaled, obstacles, unfinished
from ..cluster.polling import until
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..migrate import keeping
from ..preflight import permissions
from . import belongings, shared
from .destroy_summary import summary, without_backup
from .dismantling import CLAIMS, KEYS, Dismantling, dismantle
from .running import nodes_by_group

WORDS = (CLAIMS, KEYS, shared.NAMESPACE, shared.CRDS, shared.OPERATOR)
# The claims outlive the cluster. Any other journal may hold their only password, or say that they are half replaced.
_SUPERSEDED = ("upgrade",)


def destroy(
    tools: Tools, description: Description, purge: Collection[str], gate: Sequence[Finding]
) -> tuple[Plan, list[str]]:
    """The plan, and the lines that list what goes and what stays. `gate` are findings that stop only a real run."""
    seen = survey(tools, description, Delivered(tools.kube, description))
    nearby = belongings.around(seen)
    holdings = seen.platform.holdings(seen.description, seen.live)
    # The record says what the kept state and records need of the next create.
    words = {**dict.fromkeys([*holdings.keys, *holdings.passwords], KEYS), record.ref(description): CLAIMS}
    parts = dismantle(belongings.roots(seen, nearby), nearby, words, partial(_purges, purge))
    going = {removal.ref for removal in parts.removals}
    after = Plan.of(
        [shared.plan_operator_removal(seen, going, purge), shared.plan_namespace_removal(seen, nearby, going, purge)]
    )
    findings = [*(() if tools.check_mode else gate), *_misspelt(purge, parts), *_jobs(seen)]
    findings += [*_kept(seen, parts, holdings), *obstacles(tools, description, "destroy", supersedes=_SUPERSEDED)]
    findings += [*without_backup(seen, parts), *_kept_in_git(seen, parts)]
    if parts.removals or after.changes:
        marks = [Change(Action.UPDATE, Ref.of(obj), after=obj) for _, obj in parts.kept]
        findings += permissions.check(seen, [*_changes(parts), *marks, *after.changes])
    plan = settled(description, Plan.of([Plan(tuple(_changes(parts)), tuple(findings)), after]))
    text = summary(seen, parts, after.changes, plan.findings)
    if tools.check_mode or blockers(plan.findings):
        return plan, text
    if parts.removals or unfinished(tools, description):
        with journaled(tools, description, "destroy", supersedes=_SUPERSEDED) as journal:
            # Saved, since a dependent cannot be told from a stranger once its owner has gone.
            listing = [(astuple(each.ref), each.orphan) for each in parts.removals]
            journal.step("drain", partial(_drain, seen), harmless=True)
            saved = {Ref(*ref): orphan for ref, orphan in journal.step("list", lambda: listing)}
            _mark(seen, parts)
            journal.step("delete", partial(_delete, seen, parts.with_earlier(saved)))
    after.apply()
    return plan, text


def _purges(purge: Collection[str], word: str, obj: Object) -> bool:
    return word in purge or Ref.of(obj).subject in purge or (word == KEYS and shared.NAMESPACE in purge)


def _misspelt(purge: Collection[str], parts: Dismantling) -> Iterator[Finding]:
    """A name that matches nothing stops no run, since an earlier purge may have deleted that object."""
    fix = f"Use: {', '.join([*WORDS, *(Ref.of(obj).subject for _, obj in parts.kept)])}."
    for entry in sorted({*purge} - {*WORDS, *(Ref.of(obj).subject for obj in parts.purged)}):
        yield (warning if "/" in entry else blocker)("invalid-value", "slipway_purge", f"'{entry}' names nothing.", fix)


def _changes(parts: Dismantling) -> Iterator[Change]:
    lost = set(map(Ref.of, parts.purged))
    for removal in parts.removals:
        yield Change(
            Action.DELETE, removal.ref, impact=Impact.DESTROYS_DATA if removal.ref in lost else Impact.DISRUPTIVE
        )


def _kept(seen: Survey, parts: Dismantling, holdings: Holdings) -> Iterator[Finding]:
    for word in (CLAIMS, KEYS):
        if names := [Ref.of(obj).subject for kind, obj in parts.kept if kind == word]:
            fix = f"To delete them, add '{word}' or single names to slipway_purge."
            yield note("kept", "slipway_purge", f"These stay for the next create: {', '.join(names)}.", fix)
    if any(word == CLAIMS for word, _ in parts.kept):
        for ref in (Ref.of(obj) for obj in parts.purged if _has_password(obj, holdings)):
            reason = "It has the only password of a database whose volume stays."
            yield hazard(
                "deletes-stateful",
                str(ref),
                reason,
                "Keep it, or purge 'claims' too.",
                subject=ref.subject,
                destroys_data=True,
            )
    for removal in parts.removals:
        if removal.orphan and (finalizers := dig(seen.live.get(removal.ref), "metadata", "finalizers")):
            reason = f"Its operator acts on deletion ({', '.join(finalizers)}), and may delete what should stay."
            subject = removal.ref.subject
            yield hazard(
                "owner-finalizer", str(removal.ref), reason, "Back up first.", subject=subject, destroys_data=True
            )


def _kept_in_git(seen: Survey, parts: Dismantling) -> Iterator[Finding]:
    """An Application or a SunkCluster that a parent Application makes."""
    for ref in (each.ref for each in parts.removals if each.ref.kind in ("Application", "SunkCluster")):
        if argocd_mark(seen.live.get(ref) or {}):
            reason = "Argo CD keeps this as it is in Git, and would bring the cluster back."
            fix = "Remove it from Git first, or stop its parent Application from syncing."
            yield hazard("comes-back", str(ref), reason, fix, subject=ref.subject)


def _has_password(obj: Object, holdings: Holdings) -> bool:
    """Once the cluster has gone, its holdings name no Secret."""
    keys = dig(obj, "data", default={}) if obj["kind"] == "Secret" else ()
    return Ref.of(obj) in holdings.passwords or any(key.lower().endswith("password") for key in keys)


def _jobs(seen: Survey) -> Iterator[Finding]:
    if not any(nodes_by_group(seen).values()):
        return
    try:
        if running := [job for job in seen.slurm.jobs() if job.holds_nodes]:
            reason = f"The cluster runs {listed(running, 'job')}."
            yield hazard("ends-jobs", "slipway_nodes", reason, "Run the drain playbook, which waits for them.")
    except SlurmError as error:
        reason = f"Slurm cannot say whether jobs run: {error.why}."
        yield hazard("slurm-silent", "slipway_nodes", reason, "Bring slurmctld back first.")


def _drain(seen: Survey) -> None:
    """Then count again: a job may have started since the plan."""
    try:
        fresh = [name for name, node in seen.slurm.nodes().items() if not node.drained]
        seen.slurm.drain(fresh, reasons.DESTROY)
    except SlurmError:
        fresh = []
    try:
        accept(seen.description, _jobs(seen))
    except Failure:
        seen.slurm.undrain(fresh)
        raise


def _mark(seen: Survey, parts: Dismantling) -> None:
    """So that a later purge finds them."""
    for _, obj in parts.kept:
        seen.tools.kube.patch(Ref.of(obj), {"metadata": {"labels": {owned.CLUSTER_LABEL: seen.description.name}}})


def _delete(seen: Survey, removals: Sequence[tuple[Ref, bool]]) -> None:
    tools, description = seen.tools, seen.description

    def gone(refs: Sequence[Ref]) -> str | None:
        left = [ref for ref, obj in tools.kube.get_all(refs).items() if obj]
        return f"there remain the {listed(left, 'object')}" if left else None

    for ref, orphan in removals:
        if ref.kind == "Application":  # Its finalizers would have Argo CD delete everything that it tracks.
            with suppress(NotFound):
                tools.kube.patch(ref, {"metadata": {"finalizers": None}})
        keeping.before_deletion(tools, ref)
        tools.kube.delete(ref, orphan=orphan)
        if orphan:  # Until it has gone, its operator would make its dependents again.
            until(tools, description, "the deletion", partial(gone, [ref]))
    until(tools, description, "the deletion", partial(gone, [ref for ref, _ in removals]))
    doors = [door.pods for daemon, door in seen.desired.doors.items() if daemon is not Daemon.DATABASE]

    def pods_left() -> str | None:
        pods = [Ref.of(pod) for labels in doors for pod in tools.kube.list("v1", "Pod", description.namespace, labels)]
        return f"there remain the {listed(pods, 'object')}" if pods else None

    until(tools, description, "the daemons to stop", pods_left)
