"""Rolls back an unfinished phase, or the last one that left its journal in the cluster for that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._cluster.clients import Clients
from ..._cluster.data import retention
from ..._cluster.journal import JournalEntry
from ..._cluster.planning.stages import plan_record
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, note
from ..._core.plan import Impact, Plan
from ..._engine.operation import Operation, Result, Start, Step, no_approval
from ..._engine.run import Run
from ..._engine.runner import run_operation
from ..._platforms.registry import PLATFORMS
from .operation import phase_change
from .phase import OPERATION, ROLLING_BACK, PhaseContext
from .planning import PHASES, saved_description, unfinished_phase

_PATH = "slipway_migrate_action"


def roll_back(clients: Clients, description: Description, unconfirmed: Sequence[Finding] = ()) -> Result:
    def journal() -> JournalEntry | None:
        return unfinished_phase(clients, description) or retention.kept_journal(clients, description)

    if not (entry := journal()):
        fix = "To undo a move of the database or the users, describe what was before and migrate to that."
        return Result(findings=[note(Id.NOTHING_TO_TAKE_BACK, _PATH, "There is no migration to roll back.", fix)])
    name = entry.goal.partition(" ")[0]
    phase = PHASES[name]
    source, after = (saved_description(entry.done, side, clients, description) for side in ("before", "after"))
    context = PhaseContext(clients, PLATFORMS[source.platform].migration.pinned(source), after, done=entry.done)
    context = replace(context, before=phase.rollback_target(context))

    def steps(start: Start) -> Iterator[Step]:
        if journal() != entry:  # It was read before the Lease was held.
            reason = "Another run has worked on the migration since this one began."
            raise Failure(blocker(Id.PLAN_DIFFERS, _PATH, reason, "Run again."))
        losses = phase.rollback_losses(entry, description)
        impact = Impact.DESTROYS_DATA if losses else Impact.DISRUPTIVE
        change = phase_change(name, description, f"rolls back the phase {entry.goal}", impact)
        yield Step("begin", plan=Plan((change,), tuple(losses)), journaled=False)
        yield Step(ROLLING_BACK)
        yield from phase.rollback_steps(context)
        yield Step("back-arrival", lambda run: run.apply(plan_record(clients, source)))
        yield Step("end", finish, journaled=False)

    def finish(run: Run) -> None:
        retention.forget_journal(clients, description, entry.goal)
        reason = f"The cluster is as it was before the phase {entry.goal}."
        run.report([note(Id.TAKEN_BACK, "slipway_version", reason, "Set the description back, or migrate.")])

    operation = Operation(OPERATION, clients, context.before, steps, entry.goal, needs_approval=no_approval)
    result = run_operation(replace(operation, unconfirmed=unconfirmed, already_done=entry.done))
    if result.wrote and "end" not in result.saved:
        reason, fix = "The rollback has not finished.", "Correct the cause, and run again with the same action."
        result.findings.append(blocker(Id.MIGRATION_UNFINISHED, _PATH, reason, fix))
    return result
