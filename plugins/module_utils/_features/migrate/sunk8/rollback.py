"""Rolls a rebuild back: the old release on the old objects, and in them the backup from before."""

from collections.abc import Collection, Iterator
from functools import partial

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.daemons import control_plane, stopping
from ...._cluster.daemons.stopping import DAEMONS
from ...._cluster.data.owned_objects import possible_dependents
from ...._cluster.delivery.registry import delivery_of
from ...._cluster.nodes.jobs import jobs_unknown
from ...._cluster.nodes.usable import await_usable
from ...._cluster.waiting import until
from ...._core.findings import Failure, Finding, as_warning
from ...._core.objects import Ref
from ...._core.tree import dig
from ...._engine.operation import Step
from ...._engine.run import Run
from ...backup import format as form
from ...backup.source import StoredBackup
from ...backup.writing import back_up
from ...restore.steps import restore_steps, unsaved
from ..phase import BACKUP, PhaseContext
from . import closing, release
from .steps import NOTE, OPENING, kept_objects

_TO_DELETE = "slipway.slurm/taken-back"
_LOOK, _JOBS = "back-look", "back-jobs"


def rollback_steps(context: PhaseContext, root: Ref) -> Iterator[Step]:
    """The rollback's checks and steps. `root` is the object from which the new operator builds the cluster."""
    done, old, new = context.done or {}, context.old, context.new
    if NOTE not in done:
        return
    installed = _is_installed(old(), root)
    backup = StoredBackup(new(), done.get(BACKUP, ""))
    if installed and BACKUP in done:
        yield Step.checks(_review(context, backup, done))
    yield Step(_LOOK, lambda run: installed)
    # A rollback that resumes may have removed the new release already.
    restores = done.get(_LOOK, installed)
    reopened = OPENING in done
    if restores and reopened:
        yield Step(_JOBS, lambda run: await_jobs(new(), run))
        yield Step("back-save", lambda run: save(new(), run), stops=DAEMONS)
    if restores:
        yield Step("back-dismantle", partial(_remove_new_objects, context, root), stops=DAEMONS)
    yield Step("back-operator", lambda run: run.apply(release.plan_operator(old())))
    if restores:
        yield Step("back-install", lambda run: run.apply(release.plan_own(old())), stops=DAEMONS)
        yield from restore_steps(context.clients, context.before, backup, ran_since=reopened, report_drains=False)
    else:
        yield Step("back-start", lambda run: _start(old()))
    yield Step("back-reopen", lambda run: closing.reopen(old(), done[NOTE]))
    yield Step("back-report", lambda run: run.report(await_usable(old()).findings), journaled=False)


def _is_installed(old: Cluster, root: Ref) -> bool:
    """Whether the new release has gone out, even in part."""
    deployed = old.live.release(old.description.release_name, old.description.namespace)
    moved = deployed and deployed.chart_version != str(old.description.version)
    return bool(moved or old.live.get(root))


def _review(context: PhaseContext, backup: StoredBackup, done: Collection[str]) -> list[Finding]:
    try:
        if backup.name not in context.verified_backups:  # It reads the whole backup, and a run plans twice.
            backup.archive.verify()
            context.verified_backups.add(backup.name)
    except Failure as failure:
        return list(failure.findings)
    return list(review_jobs(backup.cluster, done))


def review_jobs(new: Cluster, done: Collection[str]) -> Iterator[Finding]:
    """A hazard if Slurm cannot list its jobs.

    A broken cluster is the likeliest reason to roll back, so this is said before the way forward is shut.
    """
    if OPENING in done and _JOBS not in done:
        try:
            new.slurm.jobs()
        except SlurmError as error:
            yield jobs_unknown("A rollback", error, subject=new.description.name)


def await_jobs(new: Cluster, run: Run) -> list[str]:
    """Waits for the running jobs to end, and returns the IDs that it requeued."""
    try:
        return closing.await_jobs(new, run.check_lease, rolling_back=True)
    except SlurmError as error:
        run.require([jobs_unknown("A rollback", error, subject=new.description.name)])
        return []


def save(new: Cluster, run: Run) -> str:
    """Backs up what the rollback replaces, and returns the backup's name."""
    try:
        return back_up(new, form.BEFORE_RESTORE)
    except Failure as failure:
        run.accept([*map(as_warning, failure.findings), unsaved(new.description)])
        return ""


def _remove_new_objects(context: PhaseContext, root: Ref, run: Run) -> None:
    """Deletes what the operator built, which the old chart cannot take over. The kept objects stay."""
    new, kept = context.new(), kept_objects(run)
    kube, description = new.clients.kube, new.description
    delivery_of(description).remove_installer(new)  # It would put back what is deleted.
    if obj := kube.get(root):
        # It is deleted alone, since the operator would own a kept object again as soon as that was freed.
        uid = obj["metadata"]["uid"]
        for each in possible_dependents(new):
            owners = dig(each, "metadata", "ownerReferences", default=[])
            if any(owner["uid"] == uid for owner in owners) and Ref.of(each) not in kept:
                kube.patch(Ref.of(each), {"metadata": {"labels": {_TO_DELETE: description.name}}})
        kube.delete(root, orphan=True)
    until(new.clients, description, str(root), lambda: "it is still there" if kube.get(root) else None)
    for each in possible_dependents(context.new()):
        if dig(each, "metadata", "labels", _TO_DELETE) == description.name:
            kube.delete(Ref.of(each))


def _start(old: Cluster) -> None:
    for daemon in reversed(DAEMONS):
        stopping.start_daemon(old.clients, old.description, daemon)
    control_plane.await_control_plane(old)
