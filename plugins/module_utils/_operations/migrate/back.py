"""Takes back an unfinished leg, or the last one that left its way back in the cluster."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, blocker, blockers, hazard, note
from ..._model.journal import Entry
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._platforms.registry import PLATFORMS
from ..cluster.converge import settled
from ..cluster.journal import journaled, obstacles
from ..cluster.tools import Tools
from . import keeping
from .leg import OPERATION, Outcome, Passage
from .legs import LEGS
from .rebuild_steps import OPENING
from .route import GOING_BACK, departed, under_way
from .run import Migrated, write_record


def go_back(tools: Tools, description: Description, refusals: Iterable[Finding] = ()) -> Migrated:
    earlier = under_way(tools, description)
    if not (entry := earlier or keeping.way_back(tools, description)):
        reason = "No leg is unfinished, and none has left a way back."
        fix = "To undo a move of the database or the users, describe what was before and migrate to that."
        return Migrated(Plan(findings=(note("nothing-to-take-back", "slipway_migrate_action", reason, fix),)))
    name = entry.goal.partition(" ")[0]
    start, after = (departed(entry.done, side, tools, description) for side in ("before", "after"))
    before = PLATFORMS[start.platform].migration.pinned(start)
    losses = _losses(entry, description)
    change = Change(
        Action.UPDATE,
        Ref("slipway", "Migration", name, description.namespace),
        impact=Impact.DESTROYS_DATA if losses else Impact.DISRUPTIVE,
        detail=f"takes back the leg {entry.goal}",
    )
    passage = Passage(tools, before, after, done=entry.done)
    findings = (
        *refusals,
        *losses,
        *LEGS[name].check_back(passage),
        *obstacles(tools, description, OPERATION, entry.goal),
    )
    first = settled(description, Plan((change,), findings))
    if tools.check_mode or blockers(first.findings):
        return Migrated(first if tools.check_mode else Plan(findings=first.findings))
    outcome, result = Outcome(), Migrated(first)
    try:
        with journaled(tools, description, OPERATION, entry.goal) as journal:
            journal.take_up(entry.done)
            journal.step(GOING_BACK, lambda: None)
            LEGS[name].back(passage, journal, outcome)
            journal.step("back-arrival", partial(write_record, tools, start))
            keeping.forget_way_back(tools, description, entry.goal)
        reason = f"The cluster is as it was before the leg {entry.goal}."
        outcome.findings.append(note("taken-back", "slipway_version", reason, "Set the description back, or migrate."))
    except Failure as failure:
        reason, fix = "The way back has not finished.", "Correct the cause, and run again with the same action."
        outcome.findings += [*failure.findings, blocker("migration-unfinished", "slipway_migrate_action", reason, fix)]
    result.add(name, outcome)
    return result.settled(description)


def _losses(entry: Entry, description: Description) -> list[Finding]:
    if GOING_BACK in entry.done or OPENING not in entry.done:
        return []
    reason = (
        f"The cluster has been in service since the leg that began at {entry.started}. Going back restores the backup"
        " from then: later jobs and records are lost, and jobs that were queued then run again."
    )
    fix = "Stay, and mend what is wrong."
    return [
        hazard("back-loses-work", "slipway_migrate_action", reason, fix, subject=description.name, destroys_data=True)
    ]
