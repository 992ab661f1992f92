"""Rolls the workers, or follows the operator that does. No look depends on the one before, so any run can go on."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from ..._clients.kube.api import in_parallel
from ..._clients.kube.lease import Lease
from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.nodes import workers
from ..._cluster.nodes.guard import Guard
from ..._cluster.nodes.watch import Look, Watch, glance, requeue, requeueable
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Ref
from ..._kubernetes.pod_trouble import CRASHING, UNPULLABLE, troubles
from ..._platforms.base.upgrade import ManualRoll, UpgradeStrategy
from ..._platforms.base.upgrade_stages import Reach
from ..._resources.reconcile import ReconcileTrigger
from ..._slurm.state import listed
from .releases import OtherReleases

DEADLINE = Id.UPGRADE_DEADLINE
_MOVING_SECONDS, _WAITING_SECONDS = 1, 10
_PROGRESS_SECONDS = 30
# slurmd exits until slurmctld and its token are there, and the kubelet backs off meanwhile.
_CRASH_SECONDS = 300


class Roller:
    """`replaced` counts the pods that this run deleted, by group, and `requeued` has the IDs of its requeues."""

    def __init__(self, cluster: Cluster, strategy: UpgradeStrategy, lease: Lease, deadline: float) -> None:
        self._cluster, self._strategy, self._lease, self._deadline = cluster, strategy, lease, deadline
        self._watch = Watch(cluster, strategy)
        self._crashing: dict[str, float] = {}
        self._renewed: set[str] = set()
        self._reopening = False
        self._others = OtherReleases(cluster, strategy.origin)
        self.guard = Guard(cluster)
        self.replaced: Counter[str] = Counter()
        self.requeued: list[str] = []

    def keep_drains(self) -> None:
        """For the stages around the roll, in which an operator may replace pods too."""
        with suppress(SlurmError):  # The stage's own gate reports that.
            look = glance(self._cluster)
            self.guard.drains.keep(look)
            self.guard.reserve(look, self.guard.read() | self.guard.drains.noted.keys())

    def close_old_nodes(self) -> None:
        """Before any NodeSet gets an image of another release, as from then on any pod may come back with it."""
        look, reserved = glance(self._cluster), self.guard.read()
        others = self._others.nodes(look)
        if others and others.isdisjoint(reserved - self.guard.drains.noted.keys()) and self._is_late():
            raise self._out_of_time(f"{listed(sorted(others), 'node')} of the old release must still be replaced")
        self.guard.reserve(look, reserved | others)

    def has_new_release(self) -> bool:
        """Whether nodes work that the former image's could share no job with. True if Slurm cannot say."""
        try:
            look = glance(self._cluster)
            new = self._others.nodes(look, back=True)
        except SlurmError:
            return True
        return any(each.works for each in look.members if each.name in new)

    def finish(self) -> None:
        """Every pod has been replaced, and the wait for Slurm has opened the nodes."""
        self.guard.read()
        self.guard.drains.forget(but=self.guard.reserved)

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def run(self, reach: Reach) -> None:
        cluster, state, trigger = self._cluster, object(), ReconcileTrigger(self._cluster.clients.kube)
        changed = said = time.monotonic()
        while True:
            self._lease.check()
            try:
                look = self._watch.look()
                lacks = self._advance(look, reach) if look else "the operator has not seen the NodeSets' last change"
            except SlurmError as error:
                look, lacks = None, f"Slurm gives no answer: {error.why}"
            if not lacks:
                return
            now, jobs_only = time.monotonic(), bool(look and (self._reopening or _waits_for_jobs(look)))
            progress = {(each.uid, each.works) for each in look.members} if look else None
            if (jobs_only and now <= self._deadline) or progress != state:
                state, changed, trigger = progress, now, ReconcileTrigger(cluster.clients.kube)
            trigger.poll(group.ref for group in cluster.desired.workers if group.needs_reconcile_trigger)
            if now - changed > cluster.description.timeout:
                reason = f"Nothing has moved for {cluster.description.timeout} s: {lacks}."
                raise Failure(blocker(Id.ROLL_STALLED, "slipway_nodes", reason, "Correct that, then run again."))
            if now - said > _PROGRESS_SECONDS:
                cluster.clients.progress(f"Rolling the workers of {cluster.description.name}: {lacks}")
                said = now
            time.sleep(self._pause(look) if look and _waits_for_jobs(look) else _MOVING_SECONDS)

    def _pause(self, look: Look) -> float:
        """The longer jobs have held the roll, the less often Slurm is asked."""
        times = [(datetime.now(UTC) - each.chosen).total_seconds() for each in look.outdated if each.chosen]
        return min(max(min(times, default=_WAITING_SECONDS * 10) / 10, _MOVING_SECONDS), _WAITING_SECONDS)

    def _advance(self, look: Look, reach: Reach) -> str | None:
        """Act on one look, and say what the roll still lacks."""
        was_reserved, restored = self.guard.read(), self.guard.drains.keep(look)
        others = self._others.nodes(look, back=reach is Reach.MEND)
        # Slurm gives an invalid node no job, and lets its record be deleted only once it is not reserved.
        arriving = {each.name for each in look.members if each.arriving and not each.invalid}
        drained = self.guard.drains.noted.keys() & {each.name for each in look.outdated}
        self.guard.reserve(look, others | drained | (was_reserved & arriving))
        if restored:
            return "a drain has been put back"
        if self._renew(look):
            return "nodes register anew"
        if (hold := self._strategy.hold) and self._resume(look, hold, reach):
            return "nodes have been resumed"
        # Old nodes stay closed until they are replaced, so one broken pod of a proven image must not end the run.
        good = workers.proven(look.groups) if reach is Reach.ALL else set()
        waiting = (each for group in look.groups if group.image in good for each in group.outdated)
        self._reopening = any(each.name in others for each in waiting)
        if not self._reopening:
            self._check_pods(look)
        if _reached(look, reach):
            return None
        late = reach is not Reach.MEND and self._is_late()
        if not late and reach is not Reach.MEND:
            self._requeue(look)
        closed = others & was_reserved if reach is not Reach.MEND else set()
        moved = self._move(look, reach, late, closed)
        # An operator's roll goes on without this run. A pod that this run has deleted is seen back to work.
        if late and not ((hold or closed) and (moved or any(group.arriving for group in look.groups))):
            raise self._out_of_time(_summary(look))
        return _summary(look)

    def _resume(self, look: Look, hold: ManualRoll, reach: Reach) -> bool:
        names = [
            each.name
            for each in look.members
            if each.works and each.node and each.node.drained and each.name not in self.guard.drains.noted
            if each.chosen or each.node.reason == hold.stop_reason
            if reach is Reach.MEND or not each.outdated
        ]
        self._cluster.slurm.undrain(names)
        return bool(names)

    def _renew(self, look: Look) -> bool:
        """A smaller pod is refused by the old pod's record. Drop the record, and have the pod start again."""
        skipped = self._renewed | self.guard.reserved
        names = {each.name for each in look.members if each.invalid and each.idle and each.ready and not each.outdated}
        if names := names - skipped:
            names -= {name for job in self._cluster.slurm.jobs() for name in job.needs}
        self._cluster.slurm.forget(names)
        self._delete(look, sorted(names))
        self._renewed |= names
        return bool(names)

    def _delete(self, look: Look, names: Sequence[str]) -> None:
        in_parallel(self._cluster.clients.kube.delete_this, [look.pods[name] for name in names])

    def _move(self, look: Look, reach: Reach, late: bool, closed: set[str]) -> bool:
        """`closed` are the nodes of another release that were reserved before the look, and so got no job since."""
        moves, all_of_them = workers.Moves(), reach is not Reach.CANARY
        if self._strategy.hold:
            only_broken = reach is Reach.MEND
            moves = workers.next_moves(
                look.groups, new_images=not late, proven_images=not late and all_of_them, only_broken=only_broken
            )
        moves = workers.reserved_moves(look.groups, closed, moves, proven_images=all_of_them)
        self._cluster.slurm.drain(moves.drain, f"{workers.REASON}{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
        if moves.replace:
            self.guard.add(look.nodes.keys() & moves.replace)
            self._cluster.clients.progress(f"Replacing {listed(moves.replace, 'node')}")
            self._delete(look, moves.replace)
            going = set(moves.replace)
            self.replaced.update(group.name for group in look.groups for each in group.members if each.name in going)
        return bool(moves.drain or moves.replace)

    def _requeue(self, look: Look) -> None:
        policy = self._cluster.description.upgrade.requeue
        if (
            self._strategy.requeues
            or not policy.methods
            or not any(each.chosen and each.jobs for each in look.outdated)
        ):
            return
        for job in requeue(
            self._cluster, workers.due(policy, look.groups, requeueable(self._cluster), datetime.now(UTC))
        ):
            self._cluster.clients.progress(f"Requeued job {job}")
            self.requeued.append(job.id)

    def _check_pods(self, look: Look) -> None:
        for member in (each for each in look.members if not each.outdated and not each.going):
            ref = Ref.of(look.pods[member.name])
            for trouble in troubles(look.pods[member.name]):
                if trouble.reason in UNPULLABLE:
                    fix = "Correct the image's name and tag, or its pull Secret."
                    raise Failure(
                        blocker(Id.IMAGE_UNAVAILABLE, str(ref), f"An image cannot be pulled: {trouble}.", fix)
                    )
                since = self._crashing.setdefault(member.uid, time.monotonic()) if trouble.reason in CRASHING else None
                if since and time.monotonic() - since > min(_CRASH_SECONDS, self._cluster.description.timeout / 2):
                    fix = "Run its image elsewhere to see why, and correct the image or the group's settings."
                    raise Failure(blocker(Id.POD_FAILING, str(ref), f"A container does not start: {trouble}.", fix))

    def _out_of_time(self, state: str) -> Failure:
        seconds = self._cluster.description.upgrade.deadline
        reason = f"The deadline of {seconds} s has passed: {state}."
        fix = "Run the upgrade playbook again to go on. slipway_upgrade.requeue frees nodes sooner."
        return Failure(blocker(DEADLINE, "slipway_upgrade.deadline", reason, fix))


def _reached(look: Look, reach: Reach) -> bool:
    arriving = any(group.arriving for group in look.groups)
    if reach is Reach.CANARY:
        good = workers.proven(look.groups)
        return all(group.image in good or not (group.outdated or group.arriving) for group in look.groups)
    if reach is Reach.MEND:
        return not arriving and all(each.works for each in look.outdated)
    return not (arriving or look.outdated or look.unfinished)


def _waits_for_jobs(look: Look) -> bool:
    return not any(group.arriving for group in look.groups) and any(not each.idle for each in look.outdated)


def _summary(look: Look) -> str:
    jobs = list(dict.fromkeys(job for each in look.outdated for job in each.jobs))
    held = [each.name for each in look.outdated if each.jobs]
    arriving = [
        str(next(troubles(look.pods[each.name]), None) or each.node or f"{each.name} has not registered")
        for each in look.members
        if each.arriving
    ]
    parts = [
        f"{len(look.outdated)} of {len(look.members)} nodes are still to be replaced" if look.outdated else "",
        f"{listed(held, 'node')} held by {listed(jobs, 'job')}" if jobs else "",
        f"waiting for {listed(arriving, 'new node')}" if arriving else "",
    ]
    return "; ".join(filter(None, parts)) or "; ".join(look.unfinished) or "pods are missing"
