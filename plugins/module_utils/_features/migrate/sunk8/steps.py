"""The steps of a rebuild."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster, observe
from ...._cluster.daemons import control_plane, stopping
from ...._cluster.daemons.stopping import DAEMONS
from ...._cluster.data import loading, retention
from ...._cluster.data.database import open_database
from ...._cluster.data.volumes import open_state
from ...._cluster.delivery.registry import delivery_of
from ...._cluster.live import ReleaseSnapshot
from ...._cluster.nodes.usable import await_usable
from ...._cluster.pods import end_pods
from ...._cluster.waiting import Poll, until
from ...._core.findings import Failure, Finding, Id, blocker, note
from ...._core.objects import Object, Ref
from ...._core.plan import Action, Plan
from ...._core.tree import merge
from ...._engine.operation import Step
from ...._engine.run import Run
from ...._kubernetes.pod_spec import secrets_of
from ...._platforms.base.interface import Daemon
from ...._platforms.base.migration import RebuildSpec
from ...._resources.wait import wait_for
from ...backup import format as form
from ...backup.archive import Archive
from ...backup.source import StoredBackup
from ...backup.writing import back_up, backup_change
from .. import payloads
from ..database.previous import place
from ..phase import BACKUP, OPERATION, PhaseContext
from . import baseline, baseline_rules, closing, keys, release
from .baseline_rules import USERS, Baseline

NOTE, JOBS, COMPARE, OPENING = "note", "jobs", "compare", "opening"
PROTECT, OPERATOR, INSTALL = "protect", "operator", "install"
_CLOSE, _BASELINE, _PLACES, _RECORDS = "close", "census", "places", "count-records"
_KEYS, _FIND_STATE, _FIND_DATABASE, _HOST_KEYS = "carry-keys", "find-state", "find-database", "carry-host-keys"
RESTORED = {"keys": _KEYS, "state": _FIND_STATE, "database": _FIND_DATABASE, "host_keys": _HOST_KEYS}
"""The steps that say whether each had to be loaded from the backup."""
# A changed directory reaches the pods within about two minutes.
_USERS_SECONDS = 300


def kept_objects(run: Run) -> list[Ref]:
    return payloads.decode_refs(run.saved.get(PROTECT, ()))


class Rebuild:
    """The steps from the old release to the new one."""

    def __init__(self, context: PhaseContext, spec: RebuildSpec) -> None:
        self._context, self._clients, self._spec = context, context.clients, spec

    def steps(self, predicted: Mapping[str, Plan]) -> Iterator[Step]:
        """All steps. `predicted` has the plans of those that write objects, by name."""
        for step in self._steps():
            yield replace(step, plan=predicted.get(step.name, step.plan), replans=True)

    def _steps(self) -> Iterator[Step]:
        old, new = self._context.old, self._context.new
        yield Step(NOTE, lambda run: closing.note(old()), harmless=True)
        yield Step(_CLOSE, self._close)
        yield Step(JOBS, lambda run: closing.await_jobs(old(), run.check_lease, run.saved[_CLOSE]))
        yield Step(_BASELINE, self._take_baseline)
        yield Step(_PLACES, self._note_places)
        yield Step("stop", stops=DAEMONS)
        yield Step(_RECORDS, lambda run: baseline.of_records(old()), stops=DAEMONS)
        yield Step(BACKUP, self._back_up, stops=DAEMONS)
        yield Step(PROTECT, self._protect)
        yield Step(OPERATOR, lambda run: run.apply(release.plan_operator(new())))
        yield Step(INSTALL, self._install, stops=DAEMONS)
        yield Step(_KEYS, self._copy_keys, stops=DAEMONS)
        # Each answer is saved, since a volume that is half filled no longer looks new.
        yield Step(_FIND_STATE, self._state_is_new, stops=DAEMONS)
        yield Step("carry-state", self._load_state, when=lambda run: run.saved[_FIND_STATE], stops=DAEMONS)
        yield Step(_FIND_DATABASE, self._database_is_new, stops=DAEMONS)
        yield Step("carry-database", self._load_database, when=lambda run: run.saved[_FIND_DATABASE], stops=DAEMONS)
        yield Step("new-workers", self._replace_workers, stops=DAEMONS)
        yield Step("open-slurmdbd", self._start_slurmdbd)
        yield Step("compare-records", self._compare_records)
        yield Step("open-slurmctld", self._start_slurmctld)
        yield Step(_HOST_KEYS, self._load_host_keys)
        yield Step(COMPARE, self._compare_slurm)
        if self._spec.staged:
            yield Step("protocol", lambda run: _await_slurm(self._apply(run, self._spec.closed)))
        yield Step(OPENING)  # From here on users may have submitted, even if the next step fails.
        yield Step("configure", self._configure)
        yield Step("reopen", lambda run: closing.reopen(new(), run.saved[NOTE]))
        yield Step("way-back", lambda run: retention.keep_journal(self._clients, self._context.after))
        yield Step("report", lambda run: run.report([*await_usable(new()).findings, *_notes(run)]), journaled=False)

    def _overridden(self, *overrides: Object) -> Cluster:
        after = self._context.after
        return observe(self._clients, replace(after, overrides=merge(after.overrides, *overrides)))

    def _apply(self, run: Run, *overrides: Object) -> Cluster:
        """Applies the new release with these overrides."""
        run.apply(release.plan_own(new := self._overridden(*overrides)))
        return new

    def _apply_closed(self, run: Run) -> Cluster:
        """Applies the new release with closed partitions. The description may have been corrected since `install`."""
        return self._apply(run, self._spec.closed, self._spec.staged)

    def _archive(self, run: Run) -> Archive:
        return StoredBackup(self._context.new(), run.saved[BACKUP]).archive

    def _close(self, run: Run) -> float:
        closing.close(self._context.old())
        return self._clients.clock.now().timestamp()

    def _take_baseline(self, run: Run) -> int:
        old = self._context.old()
        closing.refuse_submissions(old)
        closing.await_jobs(old, run.check_lease)
        run.require(closing.stranded(old, self._context.new().desired.partitions))
        return baseline.store(old.clients, old.description, {**baseline.of_slurm(old), **baseline.of_users(old)})

    def _note_places(self, run: Run) -> dict[str, Any]:
        old = self._context.old()
        return {"database": _database_place(old), "keys": [ref.name for ref in keys.of_controller(old)]}

    def _back_up(self, run: Run) -> str:
        run.require(keys.review_host_keys(old := self._context.old()))
        name = back_up(old, OPERATION)
        run.changed([backup_change(old, name)])
        return name

    def _protect(self, run: Run) -> list[list[str]]:
        old, new = self._context.old(), self._context.new()
        shared = release.plan_operator(new)
        own = release.plan_own(new, shared.changes)
        # What a killed run has kept is no longer among the deletions.
        kept = sorted({*release.objects_to_keep(old, own), *release.already_kept(old)})
        # A release that could not be planned seems to delete nothing.
        run.require([*shared.findings, *release.plan_own(new, shared.changes, kept).findings])
        retention.keep(old.clients, old.description, kept)
        run.changed(release.keep_changes(kept))
        return payloads.encode_refs(kept)

    def _install(self, run: Run) -> None:
        clients, after, kept = self._clients, self._context.after, kept_objects(run)
        retention.keep(clients, after, kept)
        plan = release.plan_own(self._overridden(self._spec.closed, self._spec.staged))
        deleted = [each.ref for each in plan.changes if each.action is Action.DELETE and each.ref in kept]
        reason, fix = "The release would delete it all the same.", "Find what undoes its annotations, then run again."
        at_risk = [blocker(Id.UNPROTECTED, str(ref), reason, fix) for ref in deleted]
        run.apply(replace(plan, findings=(*retention.unprotected(clients, kept), *at_risk, *plan.findings)))
        run.require(retention.unprotected(clients, kept))
        delivery_of(after).stop_tracking(clients.kube, kept)
        loading.await_storage(self._await_built())

    def _await_built(self) -> Cluster:
        """Waits for the operator to make the daemons' workloads."""
        clients, after = self._clients, self._context.after
        what = f"the cluster {after.name}"
        until(clients, after, what, lambda: self._spec.pending(ReleaseSnapshot(clients.kube, after)))
        return self._context.new()

    def _copy_keys(self, run: Run) -> bool:
        context, names = self._context, run.saved[_PLACES]["keys"]
        old = [each for each in self._archive(run).secrets()[0] if Ref.of(each).name in names]
        until(self._clients, context.after, "the keys", lambda: keys.pending(context.new()))
        new = context.new()
        made = {ref.name for ref in keys.copy_into_new(new, old)}
        run.accept(keys.review_copied(context.new(), old))
        pods = new.clients.kube.list("v1", "Pod", new.description.namespace)
        end_pods(new.clients, new.description, [pod for pod in pods if made & secrets_of(pod["spec"])])
        return bool(made)

    def _state_is_new(self, run: Run) -> bool:
        """Whether the operator has made a volume of its own for the state."""
        new = self._context.new()
        with open_state(new, new.persistent_state) as state:
            return state.origin != self._archive(run).manifest.origin or not state.cluster_name()

    def _load_state(self, run: Run) -> None:
        loading.load_state(self._context.new(), self._archive(run).feed(form.STATE))

    def _database_is_new(self, run: Run) -> bool:
        loading.await_storage(self._await_built())
        new = self._context.new()
        access = new.persistent_state.database
        if not access or form.DATABASE not in self._archive(run).manifest.parts:
            return False
        if access.exec_target and _database_place(new) != run.saved[_PLACES]["database"]:
            return True
        with open_database(new.clients, new.description, access) as database:
            return not database.tables()

    def _load_database(self, run: Run) -> None:
        loading.load_database(self._await_built(), self._archive(run).feed(form.DATABASE))

    def _replace_workers(self, run: Run) -> None:
        """Replaces all at once, since they are idle. The operator would take a tenth at a time."""
        new = self._context.new()
        pods = [pod for group in new.desired.workers for pod in new.worker_pods(group).values()]
        end_pods(new.clients, new.description, pods)

    def _start_slurmdbd(self, run: Run) -> None:
        new = self._apply_closed(run)
        try:
            stopping.start_daemon(new.clients, new.description, Daemon.ACCOUNTING)
        except Failure:
            if not control_plane.starting_slurmdbd(new):
                raise
            deadline = new.clients.clock.monotonic() + new.description.upgrade.deadline
            control_plane.await_conversion(new, deadline, OPERATION)
            stopping.start_daemon(new.clients, new.description, Daemon.ACCOUNTING)

    def _compare_records(self, run: Run) -> None:
        run.accept(baseline_rules.differences(run.saved[_RECORDS], baseline.of_records(self._context.new())))

    def _start_slurmctld(self, run: Run) -> None:
        new = self._apply_closed(run)
        wait_for(new.clients.kube, self._spec.user_caches, new.description.timeout, new.clients.progress)
        stopping.start_daemon(new.clients, new.description, Daemon.CONTROLLER)
        _await_slurm(new)

    def _load_host_keys(self, run: Run) -> bool | None:
        """Whether they were loaded, or None if there is nowhere to put them."""
        new, archive = self._context.new(), self._archive(run)
        if form.HOST_KEYS not in archive.manifest.parts or Daemon.LOGIN not in new.desired.exec_targets:
            return False
        _await_slurm(new)
        if loaded := loading.load_host_keys(new, archive.feed(form.HOST_KEYS), keep=kept_objects(run)):
            control_plane.await_control_plane(new)
        return loaded

    def _compare_slurm(self, run: Run) -> dict[str, object]:
        new = self._apply_closed(run)
        await_usable(new)
        before = baseline.stored(new.clients, new.description, run.saved[_BASELINE])
        users = _await_users(new, before, run)
        run.accept(baseline_rules.differences(before, {**baseline.of_slurm(new), **users}))
        return baseline_rules.counts({**before, **run.saved[_RECORDS]})

    def _configure(self, run: Run) -> None:
        """Applies the description as it stands. That opens the partitions, so the nodes stay drained meanwhile."""
        closing.drain(new := self._context.new())
        _await_slurm(self._apply(run))

        def pending() -> str | None:
            try:
                closed = set(new.slurm.partition_states().values()) == {"inactive"}
            except SlurmError as error:
                return f"Slurm gives no answer: {error.why}"
            return "slurmctld has not read its new configuration" if closed and self._spec.opens else None

        until(new.clients, new.description, "the partitions", pending)


def _await_slurm(cluster: Cluster) -> None:
    loading.await_stages(cluster)
    control_plane.await_control_plane(cluster)


def _await_users(cluster: Cluster, before: Baseline, run: Run) -> Baseline:
    """The users as slurmctld resolves them, once it knows all of them, time has run out, or a loss is accepted."""
    poll = Poll(cluster.clients, 2.0, 2.0, timeout=min(_USERS_SECONDS, cluster.description.timeout))
    while True:
        users = baseline.of_users(cluster, before[USERS])
        missing = before[USERS].keys() - users[USERS].keys()
        if not missing or poll.expired or all(map(run.allows, baseline_rules.differences(before, users))):
            return users
        poll.sleep(f"Waiting for slurmctld to know {len(missing)} more users")


def _notes(run: Run) -> Iterator[Finding]:
    kept = ", ".join(ref.subject for ref in kept_objects(run))
    reason = f"These are kept: {kept}. The backup is {run.saved[BACKUP]}."
    fix = "When the cluster has proved itself, -e slipway_migrate_action=clean_up deletes those that it does not use."
    yield note(Id.OLD_OBJECTS_KEPT, "slipway_migrate_action", reason, fix)
    if run.saved[_HOST_KEYS] is None:
        yield loading.host_keys_not_restored(form.HOST_KEYS)


def _database_place(cluster: Cluster) -> str:
    access = cluster.persistent_state.database
    return place(access) if access else ""
