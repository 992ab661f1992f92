"""An upgrade's steps, each with its predicted plan and the work that carries it out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..._cluster.context import Cluster, cluster_missing
from ..._cluster.daemons import control_plane
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.database_probe import probe_database
from ..._cluster.planning.stages import plan_stages
from ..._core.findings import Failure, Finding, Id, Severity, Unhealthy, blocker, blockers, hard_blockers, note
from ..._core.objects import Object
from ..._core.plan import Change, Plan
from ..._engine.gate import allowed
from ..._engine.operation import Result, Rollback, Step
from ..._engine.run import Run
from ..._platforms import registry
from ..._platforms.base.interface import Stage
from ..._platforms.base.platform import Capability
from ..._platforms.base.version_changes import ImageRole
from ..backup.writing import back_up, backup_change
from ..create.planning import plan_cluster
from ..verify.run import verify_cluster
from . import planning, staging
from .planning import UpgradeState
from .roll import WorkerRoll
from .stages import RollScope, UpgradeStage
from .staging import BACKUP, MANUAL_ROLL, VERIFY, VERSIONS

OPERATION = "upgrade"
_PREPARE, _KEEP_DRAINS, _FORGET_DRAINS, _REPORT = "prepare", "keep-drains", "forget-drains", "report"
_NOT_STAGES = (_PREPARE, VERSIONS, _KEEP_DRAINS, _FORGET_DRAINS, _REPORT)
_RESTARTS_SLURMCTLD = ("operator", "chart", "control-plane", ImageRole.CONTROLLER)


def upgrade_steps(
    cluster: Cluster, earlier: Mapping[str, Any] | None, playbook: str = OPERATION, *, resumed: bool = True
) -> list[Step]:
    """The steps that are still to do, for the journal of `playbook`. There are none if no upgrade is needed.

    `earlier` has what an unfinished upgrade's steps saved. Unless `resumed`, that one had another goal.
    """
    registry.require_capability(cluster.description.platform, Capability.UPGRADE)
    if not cluster.installed:
        return [Step.checks([cluster_missing(cluster.description)])]
    state = UpgradeState(cluster, earlier, resumed and earlier is not None)
    if not state.needed:
        return []
    checks = Step.checks(planning.review(state))
    return [checks] if hard_blockers(checks.plan.findings) else [checks, *_UpgradeSteps(state, playbook).all()]


def requeued(result: Result) -> list[str]:
    """The IDs of the jobs that a run of these steps requeued."""
    return list(result.saved.get(_PREPARE, ()))


def returned_values(result: Result) -> dict[str, Any]:
    """What the upgrade module returns besides its changes and findings."""
    values = {"stages": list(_stages(result.changes)), "backup": result.saved.get(BACKUP, "")}
    return {**values, "requeued": requeued(result), **result.saved.get(_REPORT, {})}


def _stages(changes: Mapping[str, Sequence[Change]]) -> dict[str, Sequence[Change]]:
    """The steps that a user knows as stages. Noting an earlier upgrade's backup is none."""
    return {name: each for name, each in changes.items() if name not in _NOT_STAGES and (each or name != BACKUP)}


class _UpgradeSteps:
    def __init__(self, state: UpgradeState, playbook: str) -> None:
        self._state, self._cluster, self._playbook = state, state.cluster, playbook
        self._strategy, self._description = state.cluster.upgrade_strategy, state.cluster.description
        self._deadline = state.cluster.clients.clock.monotonic() + self._description.upgrade.deadline
        self._verified: dict[str, Any] = {}

    @cached_property
    def _roll(self) -> WorkerRoll:
        return WorkerRoll(self._cluster, self._state.versions, self._deadline, self._playbook)

    def all(self) -> list[Step]:
        backup, stages = list(self._backup_steps()), list(self._stage_steps())
        verify = list(self._verify_steps()) if self._description.upgrade.verify else []
        predicted = _stages({step.name: step.plan.changes for step in (*backup, *stages, *verify)})
        changes = [change for each in predicted.values() for change in each]
        return [
            Step(_PREPARE, partial(self._prepare, changes), journaled=False),
            *backup,
            Step(VERSIONS, lambda run: self._state.versions.dump()),
            Step(_KEEP_DRAINS, partial(self._keep_drains, stages), journaled=False),
            *stages,
            Step(_FORGET_DRAINS, lambda run: self._roll.finish(), journaled=False),
            *verify,
            Step.checks(planning.review_stages(self._state, predicted, self._playbook)),
        ]

    def _backup_steps(self) -> Iterator[Step]:
        """The backup's step, or none if there is no backup to note, so that a later run can still ask for one."""
        first = self._state.first_backup
        if first and BACKUP not in self._state.done:
            yield Step(BACKUP, lambda run: first, harmless=True)
        if planning.needs_backup(self._state):
            plan = Plan((backup_change(self._cluster, OPERATION),))
            yield replace(_stage(BACKUP, self._back_up, plan), harmless=True, journaled=not first)

    def _stage_steps(self) -> Iterator[Step]:
        cluster, state, shared = self._cluster, self._state, Plan()
        if self._strategy.manual_roll and state.versions.operator and MANUAL_ROLL not in state.done:
            plan = staging.plan_manual_roll(cluster, self._strategy.manual_roll.patch)
            yield Step(MANUAL_ROLL, plan=_in_stage(MANUAL_ROLL, plan))
        for name, operator in staging.operator_stages(cluster, state.versions).items():
            if name not in state.done:
                plan = plan_stages(cluster, [operator], shared.changes)
                shared = Plan.of([shared, plan])
                yield _stage(name, partial(self._move_operator, operator), plan)
        for stage, plan in planning.predict_stages(state, shared):
            yield replace(_stage(stage.name, partial(self._move, stage), plan), rollback=self._rollback(stage))

    def _verify_steps(self) -> Iterator[Step]:
        if VERIFY not in self._state.done:
            yield Step(VERIFY, self._verify)
        yield Step(_REPORT, self._report, journaled=False)

    def _prepare(self, changes: Sequence[Change], run: Run) -> list[str]:
        """Returns the list to which the roll adds each job that it requeues, so that a failed run has them too."""
        roll = self._roll
        run.cleanup.callback(lambda: run.report(roll.reservation.findings(self._playbook)))
        if self._state.earlier is None:
            roll.reservation.forget_stale_drains()
        run.accept(probe_database(self._cluster, changes))
        return roll.requeued

    def _back_up(self, run: Run) -> str:
        """Takes a backup, and returns the name of the one from before the upgrade."""
        name, first = back_up(self._cluster, OPERATION), self._state.first_backup
        run.changed(staging.in_stage(BACKUP, [backup_change(self._cluster, name)]))
        if first:
            reason = f"The backup {name} has the jobs and records since {first}."
            fix = "If a conversion fails, restore it with the version in its manifest and the old images."
            run.report([note(Id.BACKUP_RENEWED, "slipway_backup", reason, fix)])
        return first or name

    def _keep_drains(self, stages: Sequence[Step], run: Run) -> None:
        if self._state.earlier is not None and not any(step.restarts_slurmctld for step in stages):
            run.pause.end()  # A run that was killed after its last restart of slurmctld has left it.
        if stages:  # Only the last stage opens the nodes that this reserves.
            self._roll.keep_drains()

    def _apply(self, run: Run, plan: Plan) -> None:
        run.apply(_in_stage(run.step, replace(plan, changes=staging.unrolled(self._strategy, plan.changes))))

    def _move_operator(self, stage: Stage, run: Run) -> None:
        self._apply(run, plan_stages(staging.with_overrides(self._cluster, {}), [stage]))
        control_plane.await_control_plane(self._cluster)

    def _move(self, stage: UpgradeStage, run: Run) -> None:
        """Carries a stage out. If its wait ends while slurmdbd converts the database, it goes on after that."""
        work = partial(self._finish, run) if stage.last else partial(self._move_images, stage, run)
        try:
            work()
        except Unhealthy:
            converts = any(each.converts and each.tier is ImageRole.ACCOUNTING for each in stage.images)
            if not (converts and control_plane.starting_slurmdbd(self._cluster)):
                raise
            control_plane.await_conversion(self._cluster, self._deadline, self._playbook)
            work()

    def _move_images(self, stage: UpgradeStage, run: Run) -> None:
        if stage.rolls:
            self._roll.close_old_nodes()
        self._apply_overrides(run, stage.overrides)
        self._roll.keep_drains()
        if stage.rolls:
            try:
                self._roll.run(stage.rolls, run.check_lease)
            finally:
                self._report_roll(run)

    def _report_roll(self, run: Run) -> None:
        """Reports one change a group, canary included, in the last stage that has replaced pods."""
        if (replaced := self._roll.replaced) and self._strategy.manual_roll:
            run.withdraw(staging.is_roll)
            groups = (each for each in self._cluster.desired.workers if replaced[each.name])
            run.changed(staging.in_stage(run.step, (staging.roll_change(each, replaced[each.name]) for each in groups)))

    def _apply_overrides(self, run: Run, overrides: Object) -> None:
        self._apply(run, staging.plan_own(staging.with_overrides(self._cluster, overrides), self._strategy, Plan()))
        control_plane.await_control_plane(self._cluster)

    def _finish(self, run: Run) -> None:
        """Applies the description as it stands, which also gives the roll back to the operator."""
        last = plan_cluster(self._cluster.clients, self._description, upgrading=True)
        self._apply(run, last.work)
        self._roll.keep_drains()
        run.record(_in_stage(run.step, await_usable(last.cluster, {each.ref for each in last.work.changes})))
        run.record(_in_stage(run.step, last.users.finish()))

    def _rollback(self, stage: UpgradeStage) -> Rollback:
        """Goes back to the stage before, if nothing that the new images have written could be lost by that."""

        def unsafe(run: Run) -> Finding | None:
            converting = [each for each in stage.images if each.converts]
            # Going back would close every node that already works on the new Slurm release.
            too_far = stage.rolls is RollScope.ALL and self._roll.has_new_release()
            if stage.rollback is None or too_far or not control_plane.never_started(self._cluster, converting):
                return self._halted(run, f"The stage {stage.name} failed, and cannot safely be rolled back.")
            return None

        def roll_back(run: Run) -> None:
            self._cluster.clients.progress(f"{self._playbook} {self._description.name}: rolling {stage.name} back")
            self._apply_overrides(run, stage.rollback or {})
            if stage.rolls:
                self._roll.run(RollScope.BROKEN, run.check_lease)

        def succeeded(run: Run, cause: Failure | None) -> Iterator[Finding]:
            images = ", ".join(sorted({each.running for each in stage.images}))
            fix = f"Correct the description, and run the {self._playbook} playbook again to finish."
            yield blocker(Id.ROLLED_BACK, "slipway_images", f"The stage {stage.name} was rolled back to {images}.", fix)

        def failed(run: Run, failure: Failure) -> Iterator[Finding]:
            reason = f"The stage {stage.name} failed, and so did its rollback: {failure.findings[0].reason}"
            yield self._halted(run, reason)

        steps = [Step("rollback", roll_back, journaled=False)]
        return Rollback(steps, succeeded, failed, lambda _, cause: isinstance(cause, Unhealthy), unsafe, False)

    def _halted(self, run: Run, reason: str) -> Finding:
        fix = f"Correct the cause, and run the {self._playbook} playbook again."
        if backup := run.saved.get(BACKUP):
            fix += f" Or set the versions back, and run the restore playbook with -e slipway_restore_from={backup}."
        return blocker(Id.UPGRADE_HALTED, "slipway_version", reason, fix)

    def _verify(self, run: Run) -> list[dict[str, str]]:
        verified = verify_cluster(self._cluster.clients, self._description, skip=("drift",))
        self._verified = dict(verified.values())
        return [each.as_dict() for each in allowed(self._description, verified.findings)]

    def _report(self, run: Run) -> dict[str, Any]:
        """Reports what verify found. A failed check ends the upgrade all the same, as the cluster is as described."""
        found = [
            Finding(Id(each["id"]), Severity(each["severity"]), each["path"], each["reason"], each["fix"])
            for each in run.saved[VERIFY]
        ]
        if blockers(found) and (backup := run.saved.get(BACKUP)):
            reason = f"The upgrade has ended, and the cluster fails its checks. The backup is {backup}."
            found.append(note(Id.BACKUP_KEPT, "slipway_backup", reason, "Repair the cluster, or restore that backup."))
        run.report(found)
        return self._verified


def _stage(name: str, apply: Callable[[Run], object], predicted: Plan) -> Step:
    return Step(name, apply, _in_stage(name, predicted), replans=True, restarts_slurmctld=name in _RESTARTS_SLURMCTLD)


def _in_stage(name: str, plan: Plan) -> Plan:
    return replace(plan, changes=staging.in_stage(name, plan.changes))
