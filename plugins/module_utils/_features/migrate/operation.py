"""Carries a route out, each leg under a journal of its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.description import accept
from ..._cluster.journal import unfinished
from ..._cluster.planning.stages import plan_record
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, Severity, apply_allow_list, blocker, blockers
from ..._core.plan import Plan
from ..._engine.journal import Journal
from ..._engine.unported import journaled, settled
from ..upgrade.staging import in_stage
from ..verify.run import verify_cluster
from . import origin
from .phase import OPERATION, LegPlan, Outcome, Passage
from .phases import LEGS
from .route import DEPARTURE, Step, find_route, plan_route, whole_leg


@dataclass
class Migrated:
    """What a run did, or in check mode would do. `report` is what verify last found."""

    plan: Plan = field(default_factory=Plan)
    legs: list[dict[str, Any]] = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)

    def add(self, name: str, outcome: Outcome) -> None:
        self.plan = Plan.of([self.plan, Plan(in_stage(name, outcome.changes), tuple(outcome.findings))])

    def settled(self, description: Description) -> Migrated:
        return replace(self, plan=settled(description, self.plan))


def told(name: str, plan: LegPlan, state: str) -> dict[str, Any]:
    texts = {"summary": plan.summary, "downtime": plan.downtime, "way_back": plan.way_back}
    return {"name": name, **texts, "state": state, "backup": "", "facts": {}}


def migrate(clients: Clients, description: Description, refusals: Iterable[Finding] = ()) -> Migrated:
    """A run that stops halfway returns what it did, with a blocker among its findings."""
    planned = plan_route(clients, description, find_route(clients, description))
    first = settled(description, Plan.of([Plan(findings=tuple(refusals) if planned.legs else ()), planned.whole]))
    legs = [told(step.name, plan, "planned") for step, plan in planned.legs]
    if clients.check_mode or blockers(first.findings):
        return Migrated(first if clients.check_mode else Plan(findings=first.findings), legs)
    result = Migrated(Plan(findings=first.findings), legs)
    for line in planned.lines():
        clients.progress(line)
    for (step, plan), entry in zip(planned.legs, legs, strict=True):
        outcome = Outcome()
        try:
            _travel(step, plan, outcome, result)
        except Failure as failure:
            outcome.findings += failure.findings
        result.add(step.name, outcome)
        failed = bool(blockers(apply_allow_list(outcome.findings, description.allow)))
        entry.update(state="failed" if failed else "done", backup=outcome.backup, facts=outcome.facts)
        if failed:
            break
    return result.settled(description)


def _travel(step: Step, plan: LegPlan, outcome: Outcome, result: Migrated) -> None:
    clients, after = step.passage.clients, step.passage.after
    with journaled(clients, after, OPERATION, step.goal) as journal:
        entry = unfinished(clients, after) if journal.resumed else None
        passage = replace(step.passage, is_next=True, done=entry.done if entry else None)
        _check_unmoved(step, journal)
        if not step.passage.is_next:
            outcome.findings += accept(after, LEGS[step.name].plan(passage).findings)
        sides = {"before": origin.dump(step.start), "after": origin.dump(after)}
        journal.step(DEPARTURE, lambda: sides, harmless=True)
        closed = journal.step("closed-partitions", partial(_closed, passage), harmless=True)
        outcome.changes.append(whole_leg(step, plan))
        if not journal.done("arrival"):
            LEGS[step.name].run(passage, journal, outcome)
        elif journal.done("backup"):
            outcome.backup = journal.saved("backup")
        journal.step("arrival", partial(_arrive, step, closed))
        if after.upgrade.verify:
            journal.step("verify", partial(_verify, step, outcome, result))


def _check_unmoved(step: Step, journal: Journal) -> None:
    """The plan was made before the Lease was ours."""
    before = step.passage.before
    installed = None if journal.resumed else step.passage.observe(before).installed
    if installed and installed.version not in (None, before.version):
        reason = f"The cluster runs {installed.version}, and this leg starts from {before.version}."
        fix = "Run again. If it was upgraded by hand, run the adopt and create playbooks first."
        raise Failure(blocker(Id.PLAN_DIFFERS, "slipway_version", reason, fix))


def _closed(passage: Passage) -> dict[str, str]:
    states = passage.observe(passage.before).slurm.partition_states()
    return {name: state for name, state in states.items() if state != "up"}


def _arrive(step: Step, closed: Mapping[str, str]) -> None:
    """A leg that restarts slurmctld has opened the partitions that were closed by hand."""
    slurm = step.passage.observe(step.arrival).slurm
    for name, state in slurm.partition_states().items() if closed else ():
        if closed.get(name, state) != state:
            slurm.set_partition_state(name, closed[name])
    write_record(step.passage.clients, step.arrival)


def write_record(clients: Clients, description: Description) -> None:
    plan = plan_record(clients, description)
    accept(description, plan.findings)
    plan.apply()


def _verify(step: Step, outcome: Outcome, result: Migrated) -> None:
    """The leg stays unfinished while a check fails, so that no later run goes past it."""
    verified = verify_cluster(step.passage.clients, step.arrival, skip=("drift",))
    result.report = dict(verified.values())
    # No leg closes a partition for good, so one that is closed now is as its admin wants it.
    excused = (
        replace(each, severity=Severity.WARNING, allow_keys=()) if each.id == Id.PARTITION_CLOSED else each
        for each in verified.findings
    )
    if blockers(found := apply_allow_list(excused, step.arrival.allow, "slipway_allow")):
        reason = f"The leg {step.name} has been carried out, and the cluster fails its checks."
        fix = "Mend it, or leave the check out in slipway_verify, and run again. Or go back."
        raise Failure(*found, blocker(Id.MIGRATION_UNVERIFIED, "slipway_verify", reason, fix))
    outcome.findings += found
