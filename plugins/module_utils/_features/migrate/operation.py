"""The migrate operation. Its steps are the phases, and each of those is an operation with a journal of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import observe
from ..._cluster.planning import conf_costs
from ..._cluster.planning.partition_states import review_reopening
from ..._cluster.planning.stages import plan_record
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, hard_blockers
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.operation import Operation, Result, Start, Step, no_approval
from ..._engine.run import Run
from ..._engine.runner import run_within
from ..upgrade.staging import in_stage
from ..verify.run import verify_cluster
from . import source_description
from .phase import BACKUP, DESCRIPTIONS, OPERATION, PhasePlan
from .planning import PHASES, MigrationPlan, ScheduledPhase, check_start, remainder

_CLOSED, _APPLIED = "closed-partitions", "arrival"


@dataclass(frozen=True)
class PlannedMigration:
    """A migration with the plan of each phase. Once it has run, `report` is what verify last found."""

    clients: Clients
    description: Description
    plan: MigrationPlan
    phases: Sequence[tuple[ScheduledPhase, PhasePlan]]
    findings: Sequence[Finding]
    report: dict[str, Any] = field(default_factory=dict)

    def operation(self, unconfirmed: Sequence[Finding] = ()) -> Operation:
        unconfirmed = unconfirmed if self.phases else ()
        return Operation(
            OPERATION, self.clients, self.description, self._steps, self.plan.goal, unconfirmed=unconfirmed
        )

    def _steps(self, start: Start) -> Iterator[Step]:
        if self.findings:
            yield Step.checks(self.findings)
        if self.phases:
            yield Step("announce", self._announce, journaled=False, leased=False)
        for phase, plan in self.phases:
            work = Plan(_planned_changes(phase, plan), tuple(plan.findings))
            yield Step(phase.goal, partial(self._run_phase, phase), work, replans=True, journaled=False, leased=False)

    def _announce(self, run: Run) -> None:
        for line in self.lines():
            self.clients.progress(line)

    def _run_phase(self, phase: ScheduledPhase, run: Run) -> None:
        steps, after = partial(_phase_steps, phase, self.report), phase.context.after
        run_within(run, Operation(OPERATION, self.clients, after, steps, phase.goal, needs_approval=no_approval))

    def lines(self) -> Iterator[str]:
        """The phases, for people."""
        for number, (phase, plan) in enumerate(self.phases, 1):
            yield f"Phase {number}, {phase.name}: {plan.summary}{' (unfinished)' if phase.context.done else ''}."
            yield f"  Downtime: {plan.downtime}"
            yield f"  Way back: {plan.rollback}"
        if self.plan.later:
            yield f"Left for a later run: {', '.join(each.name for each in self.plan.later)}."

    def irreversible(self) -> list[str]:
        return [f"The phase {phase.name}. {plan.rollback}" for phase, plan in self.phases if plan.irreversible]

    def outcome(self, result: Result) -> Plan:
        """The result's changes, each with the name of its phase, and its findings."""
        if not result.started:
            return result.plan
        changes: list[Change] = []
        for phase, plan in self.phases:
            if (part := result.parts.get(phase.goal)) and part.wrote:
                changes += in_stage(phase.name, [_whole_phase(phase, plan), *part.plan.changes])
        return Plan(tuple(changes), tuple(result.findings))

    def legs(self, result: Result) -> list[dict[str, Any]]:
        """The return value `legs`."""
        return [_summary(phase, plan, result.parts.get(phase.goal)) for phase, plan in self.phases]


def plan_migration(clients: Clients, description: Description, plan: MigrationPlan) -> PlannedMigration:
    """Plans each phase against what runs now. Nothing is written."""
    findings = [*plan.findings, *check_start(clients, description, plan)]
    phases = []
    for phase in () if hard_blockers(findings) else plan.phases:
        try:
            phases.append((phase, PHASES[phase.name].plan(phase.context)))
        except Failure as failure:
            findings += failure.findings
    if phases and not plan.unfinished:
        changes = [change for each in phases for change in _planned_changes(*each)]
        findings += review_reopening(phases[0][0].context.old(), changes)
        findings += conf_costs.review(observe(clients, description))[0]
    return PlannedMigration(clients, description, plan, phases, [*findings, *remainder(description, plan)])


def _summary(phase: ScheduledPhase, plan: PhasePlan, result: Result | None) -> dict[str, Any]:
    return {
        "name": phase.name,
        "summary": plan.summary,
        "downtime": plan.downtime,
        "way_back": plan.rollback,
        "state": "planned" if not result else "failed" if result.failed else "done",
        "backup": result.saved.get(BACKUP, "") if result else "",
        "facts": PHASES[phase.name].facts(result) if result else {},
    }


def phase_change(name: str, description: Description, detail: str, impact: Impact = Impact.DISRUPTIVE) -> Change:
    """The change that stands for a whole phase."""
    return Change(Action.UPDATE, Ref("slipway", "Migration", name, description.namespace), impact=impact, detail=detail)


def _planned_changes(phase: ScheduledPhase, plan: PhasePlan) -> tuple[Change, ...]:
    changes = (change for step in plan.steps for change in step.plan.changes)
    return in_stage(phase.name, [_whole_phase(phase, plan), *changes])


def _whole_phase(phase: ScheduledPhase, plan: PhasePlan) -> Change:
    return phase_change(phase.name, phase.target, plan.summary)


def _phase_steps(phase: ScheduledPhase, report: dict[str, Any], start: Start) -> Iterator[Step]:
    context = replace(phase.context, is_next=True, done=start.done if start.resumed else None)
    if not start.resumed and (moved := _other_version(phase)):
        yield Step.checks([moved])
        return
    plan = PHASES[phase.name].plan(context)
    sides = {"before": source_description.dump(phase.source), "after": source_description.dump(context.after)}
    yield Step(DESCRIPTIONS, lambda run: sides, harmless=True)
    yield Step(_CLOSED, lambda run: _closed_partitions(phase), harmless=True)
    if _APPLIED not in start.done:
        yield from plan.steps
        yield Step("end", _end, journaled=False)
    yield Step(_APPLIED, partial(_record_target, phase))
    if context.after.upgrade.verify:
        yield Step("verify", partial(_verify, phase, report))


def _other_version(phase: ScheduledPhase) -> Finding | None:
    """A blocker if the cluster is not where the phase starts. The phases were chosen before the Lease was held."""
    expected, installed = phase.context.before.version, phase.context.old().installed
    if not installed or installed.version in (None, expected):
        return None
    reason = f"The cluster runs {installed.version}, and this phase starts from {expected}."
    fix = "Run again. If it was upgraded by hand, run the adopt and create playbooks first."
    return blocker(Id.PLAN_DIFFERS, "slipway_version", reason, fix)


def _closed_partitions(phase: ScheduledPhase) -> dict[str, str]:
    return {name: state for name, state in phase.context.old().slurm.partition_states().items() if state != "up"}


def _end(run: Run) -> None:
    """Closes what the phase's steps left open, and stops at a blocker that they reported."""
    run.cleanup.close()
    run.require(run.result.findings)


def _record_target(phase: ScheduledPhase, run: Run) -> None:
    """Records the new description, and closes again the partitions that a restart of slurmctld has opened."""
    clients, closed = phase.context.clients, run.saved[_CLOSED]
    slurm = observe(clients, phase.target).slurm
    for name, state in slurm.partition_states().items() if closed else ():
        if closed.get(name, state) != state:
            slurm.set_partition_state(name, closed[name])
    run.apply(plan_record(clients, phase.target))


def _verify(phase: ScheduledPhase, report: dict[str, Any], run: Run) -> None:
    """Verifies the cluster. The phase stays unfinished while a check fails, so that no later run goes past it."""
    # No phase closes a partition for good, so one that is closed now is as its admin wants it.
    verified = verify_cluster(phase.context.clients, phase.target, skip=("drift",), closed_partitions_ok=True)
    report.update(verified.values())
    run.report(verified.findings)
    if run.result.failed:
        reason = f"The phase {phase.name} has been carried out, and the cluster fails its checks."
        fix = "Correct that, or leave the check out in slipway_verify, and run again. Or roll back."
        raise Failure(blocker(Id.MIGRATION_UNVERIFIED, "slipway_verify", reason, fix))
