"""Takes a rebuild back: the old release on the old objects, and in them the backup from before."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.daemons import control_plane, stopping
from ...._cluster.data.owned_objects import around
from ...._cluster.description import accept
from ...._cluster.live import installers
from ...._cluster.nodes.usable import await_usable
from ...._cluster.waiting import until
from ...._core.findings import Failure, Finding, Id, as_warning, hazard
from ...._core.objects import Ref
from ...._core.tree import dig
from ...backup import format as form
from ...backup import keys
from ...backup.take import back_up
from ...restore import steps as restore_steps
from . import closing, release
from .steps import BACKUP, NOTE, OPENING, PROTECT, Steps

_DOOMED = "slipway.slurm/taken-back"
_JOBS = "back-jobs"


def is_installed(old: Cluster, root: Ref) -> bool:
    """Whether the new release has gone out, even in part."""
    record = old.live.release(old.description.release_name, old.description.namespace)
    moved = record and record.chart_version != str(old.description.version)
    return bool(moved or old.live.get(root))


def review_silence(new: Cluster, done: Collection[str]) -> Iterator[Finding]:
    """A broken cluster is the likeliest reason to go back, so this is said before the way forward is shut."""
    if OPENING in done and _JOBS not in done:
        try:
            new.slurm.jobs()
        except SlurmError as error:
            yield _jobs_unknown(new, error)


def _jobs_unknown(new: Cluster, error: SlurmError) -> Finding:
    reason = f"Going back ends every job that runs, and Slurm cannot say if any does: {error.why}."
    return hazard(Id.ENDS_JOBS, "slipway_nodes", reason, "Bring slurmctld back first.", subject=new.description.name)


class Retreat(Steps):
    def run(self) -> None:
        step, done = self.journal.step, self.passage.done or {}
        if NOTE not in done:
            return
        self.outcome.backup = done.get(BACKUP, "")
        kept = [Ref(*each) for each in done.get(PROTECT, ())]
        if step("back-look", lambda: is_installed(self._old(), self._rebuilding.root)):
            if OPENING in done:
                step(_JOBS, self._await_jobs)
                self.outcome.facts["saved"] = step("back-save", self._save)
            step("back-dismantle", partial(self._dismantle, kept))
            step("back-operator", self._operator)
            step("back-install", self._install)
            self._restore()
        else:
            step("back-operator", self._operator)
            step("back-start", self._start)
        step("back-reopen", lambda: closing.reopen(self._old(), done[NOTE]))
        self.outcome.findings += await_usable(self._old()).findings

    def _await_jobs(self) -> list[str]:
        new = self._new()
        try:
            return closing.await_jobs(new, self.journal.lease, time.time(), going_back=True)
        except SlurmError as error:
            accept(new.description, [_jobs_unknown(new, error)])
            return []

    def _save(self) -> str:
        self._hold()
        try:
            return back_up(self._new(), form.BEFORE_RESTORE)
        except Failure as failure:
            cause = map(as_warning, failure.findings)
            self.outcome.findings += accept(self.passage.after, [*cause, restore_steps.unsaved(self.passage.after)])
            return ""

    def _dismantle(self, kept: Sequence[Ref]) -> None:
        """The old chart cannot take over the operator's objects, and the operator's object would take the kept ones."""
        self._hold()
        new, root = self._new(), self._rebuilding.root
        kube, description = new.clients.kube, new.description
        if description.delivery == "argocd":
            # It has no finalizer, and would put back what is deleted.
            for app in installers(description, new.live, description.release_name, description.namespace):
                kube.patch(Ref.of(app), {"metadata": {"finalizers": None}})
                kube.delete(Ref.of(app))
        if obj := kube.get(root):
            # It is deleted alone, since the operator would own a kept object again as soon as that was freed.
            uid = obj["metadata"]["uid"]
            for each in around(new):
                owners = dig(each, "metadata", "ownerReferences", default=[])
                if any(owner["uid"] == uid for owner in owners) and Ref.of(each) not in kept:
                    kube.patch(Ref.of(each), {"metadata": {"labels": {_DOOMED: description.name}}})
            kube.delete(root, orphan=True)
        until(new.clients, description, str(root), lambda: "it is still there" if kube.get(root) else None)
        doomed = [
            Ref.of(each) for each in around(self._new()) if dig(each, "metadata", "labels", _DOOMED) == description.name
        ]
        for ref in doomed:
            kube.delete(ref)

    def _operator(self) -> None:
        self._apply(release.plan_operator(self._old()))

    def _install(self) -> None:
        self._hold()
        self._apply(release.plan_own(self._old()))

    def _restore(self) -> None:
        clients, before, archive = self.passage.clients, self.passage.before, self._archive()
        secrets = keys.moved(clients, keys.Secrets(*archive.secrets()), before.namespace, before.namespace)
        steps = restore_steps.Steps(clients, before, self.journal, archive, secrets)
        noticed = steps.run(over_another=True, ran_since=OPENING in (self.passage.done or {})).plan
        self.outcome.findings += (each for each in noticed.findings if each.id != Id.NODES_DRAINED)

    def _start(self) -> None:
        old = self._old()
        for daemon in reversed(stopping.DAEMONS):
            stopping.start_daemon(old.clients, old.description, daemon)
        control_plane.await_control_plane(old)
