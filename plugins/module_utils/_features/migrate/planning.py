"""Finds the phases from what runs to what is described. Nothing here writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import cluster_missing
from ..._cluster.journal import JournalEntry, unfinished
from ..._cluster.live import ReleaseSnapshot
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.upgrade import DATABASE, IDENTITY, REBUILD, UPGRADE
from ..._core.findings import Finding, Id, blocker, note
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS
from . import source_description
from .database.phase import DatabasePhase
from .identity.phase import IdentityPhase
from .phase import DESCRIPTIONS, OPERATION, ROLLING_BACK, Phase, PhaseContext
from .sunk8.phase import RebuildPhase
from .upgrade import UpgradePhase

PHASES: Mapping[str, Phase] = {
    UPGRADE: UpgradePhase(),
    DATABASE: DatabasePhase(),
    IDENTITY: IdentityPhase(),
    REBUILD: RebuildPhase(),
}
"""In the order that `slipway_migrate.stop_after` refers to."""


@dataclass(frozen=True)
class ScheduledPhase:
    """One phase of a migration. `source` and `target` are its descriptions as an inventory spells them."""

    name: str
    context: PhaseContext
    source: Description
    target: Description

    @property
    def goal(self) -> str:
        """The journal's goal. It is loose, so that a corrected image or size resumes the same phase."""
        after = self.context.after
        directory = "SCIM" if after.identity.scim else "LDAP" if after.identity.ldap else None
        parts = (str(after.version), after.database.backend, after.identity.provider, directory)
        return f"{self.name} to {', '.join(filter(None, parts))}"


@dataclass(frozen=True)
class MigrationPlan:
    """The phases of this run, those past `stop_after`, and the journal of an unfinished one."""

    phases: Sequence[ScheduledPhase] = ()
    later: Sequence[ScheduledPhase] = ()
    findings: Sequence[Finding] = ()
    unfinished: JournalEntry | None = None

    @property
    def is_migration(self) -> bool:
        """Whether it is more than the upgrade playbook can do."""
        return bool(self.unfinished) or any(each.name != UPGRADE for each in (*self.phases, *self.later))

    @property
    def goal(self) -> str:
        """The goal of the unfinished phase, or else of the first."""
        if self.unfinished:
            return self.unfinished.goal
        return next((each.goal for each in (*self.phases, *self.later)), "")


def unfinished_phase(clients: Clients, description: Description) -> JournalEntry | None:
    entry = unfinished(clients, description)
    return entry if entry and entry.operation == OPERATION and DESCRIPTIONS in entry.done else None


def saved_description(done: Mapping[str, Any], side: str, clients: Clients, target: Description) -> Description:
    """The description from `before` or `after` a phase, as its journal has it."""
    return _with_run_settings(target, source_description.load(done[DESCRIPTIONS][side], target, clients.hide))


def _with_run_settings(target: Description, before: Description) -> Description:
    """An earlier description, with the charts and upgrade settings of `target`. Only the whole needs approval."""
    charts = PLATFORMS[target.platform].migration.charts(before, target)
    policy = replace(target.upgrade, max_unavailable=before.upgrade.max_unavailable)
    return replace(before, charts=charts, upgrade=policy, approved_plan=None)


def find_migration(clients: Clients, description: Description, live: Live | None = None) -> MigrationPlan:
    """The phases that the cluster needs. It is cheap where there is nothing to migrate."""
    live, platform = live or ReleaseSnapshot(clients.kube, description), PLATFORMS[description.platform]
    migration = platform.migration
    findings: list[Finding] = []
    if entry := unfinished_phase(clients, description):
        before = saved_description(entry.done, "before", clients, description)
    elif recorded := last_applied.last_applied(description, live):
        if recorded.platform != description.platform or not _schedule(clients, recorded, description, None):
            return MigrationPlan()
        installed = platform.installed(description, live)
        if installed and installed.version and installed.version.major != recorded.version.major:
            return MigrationPlan()  # Something else has upgraded it, so the last description says nothing about it.
        before, findings = source_description.with_credentials(recorded, description, live, clients.hide)
        before = _with_run_settings(description, migration.current(before, live))
    else:
        return MigrationPlan()
    phases = _schedule(clients, before, description, entry)
    names, stop_after = [each.name for each in phases], description.migrate.stop_after
    count = phases_to_run(names, stop_after, rebuilt=migration.is_rebuilt(before))
    findings += migration.check(before, description)
    return MigrationPlan(phases[:count], phases[count:], findings, entry)


def phases_to_run(names: Sequence[str], stop_after: str | None, *, rebuilt: bool = False) -> int:
    """How many of the phases run. One that is done, or was never needed, still keeps the later ones from running."""
    if rebuilt and stop_after == REBUILD:  # Whatever is left comes after it, also a database phase.
        return 0
    order = list(PHASES)
    for index, name in enumerate(names):
        if stop_after and order.index(name) >= order.index(stop_after):
            return index + (name == stop_after)
    return len(names)


def _schedule(
    clients: Clients, before: Description, described: Description, entry: JournalEntry | None
) -> list[ScheduledPhase]:
    migration = PLATFORMS[described.platform].migration
    now, final = migration.pinned(before), replace(migration.pinned(described), approved_plan=None)
    phases: list[ScheduledPhase] = []
    for name, transition in migration.transitions(now, final):
        if not PHASES[name].needed(now, after := transition(now)):
            continue
        target = after
        for section in ("database", "identity"):
            spelt = replace(target, **{section: getattr(described, section)})
            target = spelt if migration.pinned(spelt) == after else target
        context = PhaseContext(clients, now, after, is_next=not phases)
        phase = ScheduledPhase(name, context, phases[-1].target if phases else before, target)
        if entry and not phases and entry.goal == phase.goal:
            phase = replace(phase, context=replace(context, done=entry.done))
        phases.append(phase)
        now = after
    return phases


def check_start(clients: Clients, description: Description, plan: MigrationPlan) -> Iterator[Finding]:
    """Blockers for an unfinished phase that cannot be resumed, or for a cluster with nothing to start from."""
    phases, entry = [*plan.phases, *plan.later], plan.unfinished
    if entry and ROLLING_BACK in entry.done:
        reason = f"The phase {entry.goal} has not finished, and is being rolled back."
        yield _unfinished(reason, "Run with -e slipway_migrate_action=back.")
    elif entry and (not phases or phases[0].goal != entry.goal):
        reason = f"The phase {entry.goal} has not finished, and the description now asks for something else."
        yield _unfinished(reason, "Run with -e slipway_migrate_action=back, or put the description back.")
    elif not phases:
        yield from _missing_source(clients, description)


def _unfinished(reason: str, fix: str) -> Finding:
    return blocker(Id.MIGRATION_UNFINISHED, "slipway_migrate_action", reason, fix)


def _missing_source(clients: Clients, description: Description) -> Iterator[Finding]:
    live = ReleaseSnapshot(clients.kube, description)
    if not PLATFORMS[description.platform].installed(description, live):
        yield cluster_missing(description)
    elif not last_applied.last_applied(description, live):
        reason = "The cluster has no record of a description, so nothing says what a migration starts from."
        fix = "Run the adopt playbook, and the create playbook with what it writes. Then change the description."
        yield blocker(Id.RECORD_MISSING, "slipway_name", reason, fix)


def remainder(description: Description, plan: MigrationPlan) -> Iterator[Finding]:
    """A note on what this run leaves to a later one."""
    if plan.later:
        reason = f"The run stops before the phases {', '.join(each.name for each in plan.later)}."
        yield note(Id.MIGRATION_PAUSED, "slipway_migrate.stop_after", reason, "Remove the setting to go on.")
    elif plan.phases:
        reached, wanted = (DESCRIPTION.dump(each) for each in (plan.phases[-1].target, description))
        keys = ({*reached, *wanted}).difference(last_applied.NOT_RECORDED)
        if differing := sorted(f"slipway_{key}" for key in keys if reached.get(key) != wanted.get(key)):
            reason = f"The description also changes {', '.join(differing)}, which no phase applies."
            yield note(Id.MIGRATION_REMAINDER, differing[0], reason, "Run the plan playbook afterwards.")
