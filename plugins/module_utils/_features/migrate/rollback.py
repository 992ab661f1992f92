"""Takes back an unfinished leg, or the last one that left its way back in the cluster."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.data import retention
from ..._cluster.journal import JournalEntry
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, blockers, hazard, note
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.unported import journaled, obstacles, settled
from ..._platforms.registry import PLATFORMS
from .operation import Migrated, write_record
from .phase import OPERATION, Outcome, Passage
from .phases import LEGS
from .route import GOING_BACK, departed, under_way
from .sunk8.steps import OPENING


def go_back(clients: Clients, description: Description, refusals: Iterable[Finding] = ()) -> Migrated:
    earlier = under_way(clients, description)
    if not (entry := earlier or retention.way_back(clients, description)):
        reason = "No leg is unfinished, and none has left a way back."
        fix = "To undo a move of the database or the users, describe what was before and migrate to that."
        return Migrated(Plan(findings=(note(Id.NOTHING_TO_TAKE_BACK, "slipway_migrate_action", reason, fix),)))
    name = entry.goal.partition(" ")[0]
    start, after = (departed(entry.done, side, clients, description) for side in ("before", "after"))
    before = PLATFORMS[start.platform].migration.pinned(start)
    losses = _losses(entry, description)
    change = Change(
        Action.UPDATE,
        Ref("slipway", "Migration", name, description.namespace),
        impact=Impact.DESTROYS_DATA if losses else Impact.DISRUPTIVE,
        detail=f"takes back the leg {entry.goal}",
    )
    passage = Passage(clients, before, after, done=entry.done)
    findings = (
        *refusals,
        *losses,
        *LEGS[name].check_back(passage),
        *obstacles(clients, description, OPERATION, entry.goal),
    )
    first = settled(description, Plan((change,), findings))
    if clients.check_mode or blockers(first.findings):
        return Migrated(first if clients.check_mode else Plan(findings=first.findings))
    outcome, result = Outcome(), Migrated(first)
    try:
        with journaled(clients, description, OPERATION, entry.goal) as journal:
            journal.take_up(entry.done)
            journal.step(GOING_BACK, lambda: None)
            LEGS[name].back(passage, journal, outcome)
            journal.step("back-arrival", partial(write_record, clients, start))
            retention.forget_way_back(clients, description, entry.goal)
        reason = f"The cluster is as it was before the leg {entry.goal}."
        outcome.findings.append(note(Id.TAKEN_BACK, "slipway_version", reason, "Set the description back, or migrate."))
    except Failure as failure:
        reason, fix = "The way back has not finished.", "Correct the cause, and run again with the same action."
        outcome.findings += [*failure.findings, blocker(Id.MIGRATION_UNFINISHED, "slipway_migrate_action", reason, fix)]
    result.add(name, outcome)
    return result.settled(description)


def _losses(entry: JournalEntry, description: Description) -> list[Finding]:
    if GOING_BACK in entry.done or OPENING not in entry.done:
        return []
    reason = (
        f"The cluster has been in service since the leg that began at {entry.started}. Going back restores the backup"
        " from then: later jobs and records are lost, and jobs that were queued then run again."
    )
    fix = "Stay, and mend what is wrong."
    return [
        hazard(Id.BACK_LOSES_WORK, "slipway_migrate_action", reason, fix, subject=description.name, destroys_data=True)
    ]
