"""Carries an upgrade out, under the journal and the Lease."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons import control_plane
from ..._cluster.daemons.pause import Pause
from ..._cluster.description import accept
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.database_probe import prove_database
from ..._cluster.planning.stages import plan_stages
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, Severity, apply_allow_list, blocker, blockers, note
from ..._core.objects import Object
from ..._core.plan import Change, Plan
from ..._engine.journal import Journal
from ..._engine.unported import journaled, settled
from ..._platforms.base.interface import Stage
from ..._platforms.base.upgrade_stages import Leg, Reach, Tier
from ..backup.take import back_up
from ..create.planning import plan_cluster
from ..verify.run import verify_cluster
from . import staging
from .planning import OPERATION, UpgradePlan, plan_upgrade
from .roll import Roller

# Failures that show the new pods to be at fault. Any other, such as a lost connection, is no reason to go back.
_UNHEALTHY = (
    Id.IMAGE_UNAVAILABLE,
    Id.POD_FAILING,
    Id.ROLLOUT_FAILED,
    Id.WAIT_TIMEOUT,
    Id.ROLL_STALLED,
    Id.SLURM_UNUSABLE,
)
# The stages in which slurmctld may restart.
_RESTARTING = ("operator", "chart", "control-plane", Tier.CONTROLLER)


@dataclass
class Upgraded:
    """What a run did, or in check mode would do. `report` is what verify found."""

    stages: dict[str, tuple[Change, ...]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    backup: str = ""
    requeued: list[str] = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)

    @property
    def plan(self) -> Plan:
        changes = (change for name, each in self.stages.items() for change in staging.in_stage(name, each))
        return Plan(tuple(changes), tuple(apply_allow_list(self.findings, ())))


def upgrade(clients: Clients, description: Description) -> Upgraded:
    """A run that stops halfway returns what it did, with a blocker among its findings."""
    deadline = time.monotonic() + description.upgrade.deadline
    planned = plan_upgrade(observe(clients, description))
    findings = list(settled(description, planned.whole).findings)
    if clients.check_mode or blockers(findings) or not (planned.stages or planned.earlier):
        return Upgraded(dict(planned.stages) if clients.check_mode else {}, findings)
    result = Upgraded(findings=findings)
    try:
        with journaled(clients, description, OPERATION, planned.goal, [OPERATION]) as journal:
            carry_out(planned, journal, deadline, result)
    except Failure as failure:
        result.findings += failure.findings
    return result


def carry_out(planned: UpgradePlan, journal: Journal, deadline: float, result: Upgraded) -> None:
    """Take an accepted plan's stages as steps of `journal`, and fill in `result`. `deadline` is monotonic time."""
    roller = Roller(planned.cluster, planned.strategy, journal.lease, deadline)
    if not planned.earlier and not journal.done(staging.ORIGIN):
        roller.guard.forget_stale_drains()
    result.requeued = roller.requeued
    pause = Pause(planned.cluster.slurm)
    try:
        _Run(planned, journal, roller, pause, deadline, result).run()
    finally:
        pause.end()
        result.findings += roller.guard.findings(OPERATION)


@dataclass(frozen=True)
class _Run:
    planned: UpgradePlan
    journal: Journal
    roller: Roller
    pause: Pause
    deadline: float
    result: Upgraded

    @property
    def _cluster(self) -> Cluster:
        return self.planned.cluster

    def run(self) -> None:
        cluster, strategy = self._cluster, self.planned.strategy
        self._check_unmoved()
        self.result.findings += prove_database(cluster, self.planned.whole.changes).findings
        # With no backup to note, the step stays open for a later run that asks for one.
        if cluster.description.upgrade.backup or self._earlier_backup():
            self.result.backup = self.journal.step(staging.BACKUP, self._back_up, harmless=True)
        if self._earlier_backup() and staging.BACKUP in self.planned.stages:
            reason = f"The backup {self._take_backup()} has the jobs and records since {self.result.backup}."
            fix = "If a conversion fails, restore it with the version in its manifest and the old images."
            self.result.findings.append(note(Id.BACKUP_RENEWED, "slipway_backup", reason, fix))
        self.journal.step(staging.ORIGIN, strategy.origin.dump)
        self.roller.keep_drains()
        if strategy.hold and strategy.origin.operator:
            self._stage(staging.HOLD, partial(self._hold, strategy.hold.patch))
        for name, stage in staging.operator_stages(cluster, strategy.origin).items():
            self._stage(name, partial(self._operator, name, stage))
        for leg in self.planned.legs:
            self._stage(leg.name, partial(self._leg, leg))
        self.roller.finish()
        if cluster.description.upgrade.verify:
            self._verify()

    def _check_unmoved(self) -> None:
        """The plan was made before the Lease was ours."""
        fresh = staging.with_overrides(self._cluster, {})
        if fresh.installed and self._cluster.installed and fresh.installed.version != self._cluster.installed.version:
            reason = "Another run has changed the cluster's version since this one made its plan."
            raise Failure(blocker(Id.PLAN_DIFFERS, "slipway_version", reason, "Run again."))

    def _stage(self, name: str, work: Callable[[], None]) -> None:
        def noted() -> None:
            self._did(name, ())
            if name in _RESTARTING:
                self.pause.begin()
            else:
                self.pause.end()
            work()

        self.journal.step(name, noted)

    def _did(self, stage: str, changes: Iterable[Change]) -> None:
        self.result.stages[stage] = (*self.result.stages.get(stage, ()), *changes)

    def _earlier_backup(self) -> str:
        """An upgrade that takes over from another keeps that one's backup, which is of the cluster before both."""
        earlier = self.planned.earlier
        return str(earlier.done.get(staging.BACKUP) or "") if earlier else ""

    def _back_up(self) -> str:
        return self._earlier_backup() or self._take_backup()

    def _take_backup(self) -> str:
        name = back_up(self._cluster, OPERATION)
        self._did(staging.BACKUP, [staging.backup_change(self._cluster, name)])
        return name

    def _hold(self, patch: Object) -> None:
        for group in self._cluster.installed.workers if self._cluster.installed else ():
            self._cluster.clients.kube.patch(group.ref, patch)
            self._did(staging.HOLD, [staging.hold_change(group)])

    def _operator(self, name: str, stage: Stage) -> None:
        self._apply(name, plan_stages(staging.with_overrides(self._cluster, {}), [stage]))
        control_plane.await_control_plane(self._cluster)

    def _apply(self, stage: str, plan: Plan) -> None:
        accept(self._cluster.description, plan.findings)
        self._did(stage, staging.unrolled(self.planned.strategy, plan.changes))
        for step in plan.calls:
            self.journal.lease.check()
            step()

    def _leg(self, leg: Leg) -> None:
        try:
            try:
                self._travel(leg)
            except Failure as failure:
                converts = any(each.converts and each.tier is Tier.ACCOUNTING for each in leg.images)
                if not (converts and _is_unhealthy(failure) and control_plane.starting_slurmdbd(self._cluster)):
                    raise
                control_plane.await_conversion(self._cluster, self.deadline)
                self._travel(leg)
        except Failure as failure:
            if not _is_unhealthy(failure):
                raise
            raise Failure(*failure.findings, self._retreat(leg)) from None

    def _travel(self, leg: Leg) -> None:
        if leg.last:
            self._finish(leg.name)
            return
        if leg.reach:
            self.roller.close_old_nodes()
        self._apply_own(leg.name, leg.overrides)
        self.roller.keep_drains()
        try:
            if leg.reach:
                self.roller.run(leg.reach)
        finally:
            self._report_roll()

    def _report_roll(self) -> None:
        """As one change a group, canary included, in the last stage that has replaced pods."""
        stage, groups = list(self.result.stages)[-1], self._cluster.desired.workers
        if not (replaced := self.roller.replaced) or not self.planned.strategy.hold:
            return
        rolls = [staging.roll_change(group, replaced[group.name]) for group in groups if replaced[group.name]]
        for name, changes in self.result.stages.items():
            self.result.stages[name] = tuple(each for each in changes if not staging.is_roll(each))
        self._did(stage, rolls)

    def _apply_own(self, stage: str, overrides: Object) -> None:
        def plan() -> Plan:
            return staging.plan_own(staging.with_overrides(self._cluster, overrides), self.planned.strategy, Plan())

        first = plan()
        self._apply(stage, plan() if self._cleared(first) else first)
        control_plane.await_control_plane(self._cluster)

    def _cleared(self, plan: Plan) -> bool:
        """Delete what is disposable and in the plan's way."""
        paths = {each.path for each in blockers(plan.findings)}
        refs = [ref for ref in self.planned.strategy.disposable if str(ref) in paths]
        for ref in refs:
            self._cluster.clients.kube.delete(ref)
        return bool(refs)

    def _finish(self, stage: str) -> None:
        """The description as it stands, which also gives the roll back to the operator."""
        clients, description = self._cluster.clients, self._cluster.description
        last = plan_cluster(clients, description, upgrading=True)
        if self._cleared(last.work):
            last = plan_cluster(clients, description, upgrading=True)
        self._apply(stage, last.work)
        self.roller.keep_drains()
        noticed = Plan.of([await_usable(last.cluster, {each.ref for each in last.work.changes}), last.people.finish()])
        self._did(stage, noticed.changes)
        self.result.findings += apply_allow_list(noticed.findings, description.allow, "slipway_allow")

    def _retreat(self, leg: Leg) -> Finding:
        """Go back to the stage before, if nothing that the new images have written could be lost by that."""
        converting = [each for each in leg.images if each.converts]
        # Going back would close every node that already works on the new Slurm release.
        too_far = leg.reach is Reach.ALL and self.roller.has_new_release()
        if leg.undo is None or too_far or not control_plane.never_started(self._cluster, converting):
            return self._way_back(f"The stage {leg.name} failed, and cannot safely be taken back.")
        self._cluster.clients.progress(f"{OPERATION} {self._cluster.description.name}: taking {leg.name} back")
        try:
            self._apply_own("rollback", leg.undo)
            if leg.reach:
                self.roller.run(Reach.MEND)
        except Failure as failure:
            return self._way_back(
                f"The stage {leg.name} failed, and so did taking it back: {failure.findings[0].reason}"
            )
        reason = f"The stage {leg.name} was taken back to {', '.join(sorted({each.running for each in leg.images}))}."
        fix = "Correct the description, and run the upgrade playbook again to finish."
        return blocker(Id.ROLLED_BACK, "slipway_images", reason, fix)

    def _way_back(self, reason: str) -> Finding:
        fix = "Correct the cause, and run the upgrade playbook again."
        if backup := self.result.backup:
            fix += f" Or set the versions back, and run the restore playbook with -e slipway_restore_from={backup}."
        return blocker(Id.UPGRADE_HALTED, "slipway_version", reason, fix)

    def _verify(self) -> None:
        """A failed check ends the upgrade all the same: the cluster is as described, and `create` may mend it."""

        def verify() -> list[dict[str, str]]:
            self._did(staging.VERIFY, ())
            verified = verify_cluster(self._cluster.clients, self._cluster.description, skip=("drift",))
            self.result.report = dict(verified.values())
            return [
                each.as_dict()
                for each in apply_allow_list(verified.findings, self._cluster.description.allow, "slipway_allow")
            ]

        saved = self.journal.step(staging.VERIFY, verify)
        found = [
            Finding(Id(each["id"]), Severity(each["severity"]), each["path"], each["reason"], each["fix"])
            for each in saved
        ]
        self.result.findings += found
        if blockers(found) and self.result.backup:
            reason = f"The upgrade has ended, and the cluster fails its checks. The backup is {self.result.backup}."
            self.result.findings.append(note(Id.BACKUP_KEPT, "slipway_backup", reason, "Mend it, or restore that."))


def _is_unhealthy(failure: Failure) -> bool:
    return any(each.id in _UNHEALTHY for each in blockers(failure.findings))
