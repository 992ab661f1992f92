"""Rolls the workers, or follows the operator that does. No round depends on the one before, so any run can go on."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..._clients.kube.api import in_parallel
from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.nodes.jobs import requeue_due
from ..._cluster.nodes.reasons import upgrade_reason
from ..._cluster.nodes.roll_reservation import RollReservation
from ..._cluster.nodes.workers import WorkerSnapshot, read_workers
from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Id, Unhealthy, blocker
from ..._core.objects import Ref
from ..._core.wording import listed_as
from ..._kubernetes.pod_trouble import CRASHING, UNPULLABLE, troubles
from ..._platforms.base.upgrade import ManualRoll
from ..._platforms.base.version_changes import VersionChanges
from ..._resources.wait import ReconcileTrigger
from ..._slurm.state import Job
from .releases import OtherReleases
from .roll_order import RollActions, next_actions, proven, with_reserved
from .roll_snapshot import read_roll
from .stages import RollScope

_MOVING_SECONDS, _WAITING_SECONDS = 1, 10
# slurmd exits until slurmctld and its token are there, and the kubelet backs off meanwhile.
_CRASH_SECONDS = 300


class WorkerRoll:
    """An upgrade's roll. `replaced` counts the pods that this run deleted, by group, and `requeued` has job IDs."""

    def __init__(self, cluster: Cluster, versions: VersionChanges, deadline: float, playbook: str) -> None:
        self._cluster, self._deadline, self._playbook = cluster, deadline, playbook
        self._strategy, self._clock = cluster.upgrade_strategy, cluster.clients.clock
        self._crashing: dict[str, float] = {}
        self._renewed: set[str] = set()
        self._reopening = False
        self._others = OtherReleases(cluster, versions)
        self.reservation = RollReservation(cluster)
        self.replaced: Counter[str] = Counter()
        self.requeued: list[str] = []

    def keep_drains(self) -> None:
        """Saves and restores drains around a stage that does not roll, as an operator may replace pods there too."""
        with suppress(SlurmError):  # The stage's own wait reports that.
            snapshot = read_workers(self._cluster)
            self.reservation.drains.keep(snapshot)
            self.reservation.reserve(snapshot, self.reservation.read() | self.reservation.drains.noted.keys())

    def close_old_nodes(self) -> None:
        """Reserves the old release's nodes. Once a group has another release's image, any pod may come back with it."""
        snapshot, reserved = read_workers(self._cluster), self.reservation.read()
        others = self._others.nodes(snapshot)
        if others and others.isdisjoint(reserved - self.reservation.drains.noted.keys()) and self._is_late():
            raise self._out_of_time(f"{listed_as(sorted(others), 'node')} of the old release must still be replaced")
        self.reservation.reserve(snapshot, reserved | others)

    def has_new_release(self) -> bool:
        """Whether nodes work that the former image's could share no job with. True if Slurm cannot say."""
        try:
            snapshot = read_workers(self._cluster)
            new = self._others.nodes(snapshot, back=True)
        except SlurmError:
            return True
        return any(each.healthy for each in snapshot.workers if each.name in new)

    def finish(self) -> None:
        """Forgets the saved drains, once every pod has been replaced and the wait for Slurm has opened the nodes."""
        self.reservation.read()
        self.reservation.drains.forget(but=self.reservation.reserved)

    def _is_late(self) -> bool:
        return self._clock.monotonic() > self._deadline

    def run(self, scope: RollScope, check_lease: Callable[[], None]) -> None:
        """Rolls until `scope` is reached. Time spent only on jobs counts towards the deadline, and not the timeout."""
        cluster, state, trigger = self._cluster, object(), ReconcileTrigger(self._cluster.clients.kube)
        poll = Poll(cluster.clients, timeout=cluster.description.timeout)
        while True:
            check_lease()
            try:
                snapshot = read_roll(cluster)
                pending = self._advance(snapshot, scope) if snapshot else "the operator has not seen the last change"
            except SlurmError as error:
                snapshot, pending = None, f"Slurm gives no answer: {error.why}"
            if not pending:
                return
            jobs_only = snapshot and (self._reopening or _waits_for_jobs(snapshot))
            progress = {(each.uid, each.healthy) for each in snapshot.workers} if snapshot else None
            if (jobs_only and not self._is_late()) or progress != state:
                state, trigger = progress, ReconcileTrigger(cluster.clients.kube)
                poll.restart()
            trigger.poll(group.ref for group in cluster.desired.workers if group.needs_reconcile_trigger)
            if poll.expired:
                reason = f"Nothing has moved for {cluster.description.timeout} s: {pending}."
                raise Unhealthy(blocker(Id.ROLL_STALLED, "slipway_nodes", reason, "Correct that, then run again."))
            poll.sleep(f"Rolling the workers of {cluster.description.name}: {pending}", self._interval(snapshot))

    def _interval(self, snapshot: WorkerSnapshot | None) -> float:
        """The seconds until the next round. The longer the roll has waited for jobs, the less often Slurm is asked."""
        if not snapshot or not _waits_for_jobs(snapshot):
            return _MOVING_SECONDS
        times = [(self._clock.now() - each.picked_at).total_seconds() for each in snapshot.outdated if each.picked_at]
        return min(max(min(times, default=_WAITING_SECONDS * 10) / 10, _MOVING_SECONDS), _WAITING_SECONDS)

    def _advance(self, snapshot: WorkerSnapshot, scope: RollScope) -> str | None:
        """Acts on one snapshot, and returns what the roll still waits for."""
        was_reserved, restored = self.reservation.read(), self.reservation.drains.keep(snapshot)
        others = self._others.nodes(snapshot, back=scope is RollScope.BROKEN)
        # Slurm gives an invalid node no job, and lets its record be deleted only once it is not reserved.
        replacing = {each.name for each in snapshot.workers if each.being_replaced and not each.invalid}
        drained = self.reservation.drains.noted.keys() & {each.name for each in snapshot.outdated}
        self.reservation.reserve(snapshot, others | drained | (was_reserved & replacing))
        if restored:
            return "a drain has been put back"
        if self._register_anew(snapshot):
            return "nodes register anew"
        if (manual := self._strategy.manual_roll) and self._resume(snapshot, manual, scope):
            return "nodes have been resumed"
        # Old nodes stay closed until they are replaced, so one broken pod of a proven image must not end the run.
        good = proven(snapshot.groups) if scope is RollScope.ALL else set()
        waiting = (each for group in snapshot.groups if group.image in good for each in group.outdated)
        self._reopening = any(each.name in others for each in waiting)
        if not self._reopening:
            self._check_pods(snapshot)
        if _reached(snapshot, scope):
            return None
        late = scope is not RollScope.BROKEN and self._is_late()
        if not late and scope is not RollScope.BROKEN and not self._strategy.requeues:
            self._requeue(snapshot)
        closed = others & was_reserved if scope is not RollScope.BROKEN else set()
        moved = self._replace_next(snapshot, scope, late, closed)
        # An operator's roll goes on without this run. A pod that this run has deleted is seen back to work.
        if late and not ((manual or closed) and (moved or any(group.being_replaced for group in snapshot.groups))):
            raise self._out_of_time(_summary(snapshot))
        return _summary(snapshot)

    def _resume(self, snapshot: WorkerSnapshot, manual: ManualRoll, scope: RollScope) -> bool:
        names = [
            each.name
            for each in snapshot.workers
            if each.healthy and each.node and each.node.drained and each.name not in self.reservation.drains.noted
            if each.picked_at or each.node.reason == manual.stop_reason
            if scope is RollScope.BROKEN or not each.outdated
        ]
        self._cluster.slurm.undrain(names)
        return bool(names)

    def _register_anew(self, snapshot: WorkerSnapshot) -> bool:
        """Drops the records of invalid new nodes and restarts their pods, as the old record refuses a smaller pod."""
        invalid = (each for each in snapshot.workers if each.invalid and each.idle and each.ready and not each.outdated)
        if names := {each.name for each in invalid} - self._renewed - set(self.reservation.reserved):
            names -= {name for job in self._cluster.slurm.jobs() for name in job.needs}
        self._cluster.slurm.forget(names)
        self._delete(snapshot, sorted(names))
        self._renewed |= names
        return bool(names)

    def _delete(self, snapshot: WorkerSnapshot, names: Sequence[str]) -> None:
        in_parallel(self._cluster.clients.kube.delete_this, [snapshot.pods[name] for name in names])

    def _replace_next(self, snapshot: WorkerSnapshot, scope: RollScope, late: bool, closed: set[str]) -> bool:
        """Drains and replaces the next nodes, and returns whether there were any.

        `closed` are the nodes of another release that were reserved before the snapshot, and so got no job since.
        """
        actions, all_of_them = RollActions(), scope is not RollScope.CANARY
        if self._strategy.manual_roll:
            only_broken = scope is RollScope.BROKEN
            actions = next_actions(
                snapshot.groups, new_images=not late, proven_images=not late and all_of_them, only_broken=only_broken
            )
        actions = with_reserved(snapshot.groups, closed, actions, proven_images=all_of_them)
        self._cluster.slurm.drain(actions.drain, upgrade_reason(self._clock.now()))
        if actions.replace:
            self.reservation.add(snapshot.nodes.keys() & actions.replace)
            self._cluster.clients.progress(f"Replacing {listed_as(actions.replace, 'node')}")
            self._delete(snapshot, actions.replace)
            groups = {each.name: group.name for group in snapshot.groups for each in group.workers}
            self.replaced.update(groups[name] for name in actions.replace)
        return bool(actions.drain or actions.replace)

    def _requeue(self, snapshot: WorkerSnapshot) -> None:
        """Requeues the jobs that are due. A job's wait began when the first of its nodes was picked."""
        waited: dict[Job, float] = {}
        for worker in snapshot.outdated:
            if worker.picked_at:
                seconds = (self._clock.now() - worker.picked_at).total_seconds()
                waited |= {job: max(seconds, waited.get(job, 0)) for job in worker.jobs}
        self.requeued += requeue_due(self._cluster, waited)

    def _check_pods(self, snapshot: WorkerSnapshot) -> None:
        now, grace = self._clock.monotonic(), min(_CRASH_SECONDS, self._cluster.description.timeout / 2)
        for worker in (each for each in snapshot.workers if not each.outdated and not each.terminating):
            path = str(Ref.of(snapshot.pods[worker.name]))
            for trouble in troubles(snapshot.pods[worker.name]):
                if trouble.reason in UNPULLABLE:
                    fix = "Correct the image's name and tag, or its pull Secret."
                    raise Unhealthy(blocker(Id.IMAGE_UNAVAILABLE, path, f"An image cannot be pulled: {trouble}.", fix))
                if trouble.reason in CRASHING and now - self._crashing.setdefault(worker.uid, now) > grace:
                    fix = "Run its image elsewhere to see why, and correct the image or the group's settings."
                    raise Unhealthy(blocker(Id.POD_FAILING, path, f"A container does not start: {trouble}.", fix))

    def _out_of_time(self, state: str) -> Failure:
        seconds = self._cluster.description.upgrade.deadline
        reason = f"The deadline of {seconds} s has passed: {state}."
        fix = f"Run the {self._playbook} playbook again to go on. slipway_upgrade.requeue frees nodes sooner."
        return Failure(blocker(Id.UPGRADE_DEADLINE, "slipway_upgrade.deadline", reason, fix))


def _reached(snapshot: WorkerSnapshot, scope: RollScope) -> bool:
    replacing = any(group.being_replaced for group in snapshot.groups)
    if scope is RollScope.CANARY:
        good = proven(snapshot.groups)
        return all(group.image in good or not (group.outdated or group.being_replaced) for group in snapshot.groups)
    if scope is RollScope.BROKEN:
        return not replacing and all(each.healthy for each in snapshot.outdated)
    return not (replacing or snapshot.outdated or snapshot.unfinished)


def _waits_for_jobs(snapshot: WorkerSnapshot) -> bool:
    replacing = any(group.being_replaced for group in snapshot.groups)
    return not replacing and any(not each.idle for each in snapshot.outdated)


def _summary(snapshot: WorkerSnapshot) -> str:
    jobs = list(dict.fromkeys(job for each in snapshot.outdated for job in each.jobs))
    busy = [each.name for each in snapshot.outdated if each.jobs]
    replacing = [
        str(next(troubles(snapshot.pods[each.name]), None) or each.node or f"{each.name} has not registered")
        for each in snapshot.workers
        if each.being_replaced
    ]
    outdated = len(snapshot.outdated)
    parts = [
        f"{outdated} of {len(snapshot.workers)} nodes are still to be replaced" if outdated else "",
        f"{listed_as(busy, 'node')} held by {listed_as(jobs, 'job')}" if jobs else "",
        f"waiting for {listed_as(replacing, 'new node')}" if replacing else "",
    ]
    return "; ".join(filter(None, parts)) or "; ".join(snapshot.unfinished) or "pods are missing"
