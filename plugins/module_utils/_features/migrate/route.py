"""The legs from what runs to what is described, and the plan of each. Nothing here writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster import last_applied
from ..._cluster.clients import Clients
from ..._cluster.context import observe
from ..._cluster.journal import JournalEntry, unfinished
from ..._cluster.live import Delivered
from ..._cluster.planning import conf_costs
from ..._cluster.planning.partition_states import review_reopening
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.migrate import UPGRADE, legs_to_run
from ..._core.findings import Failure, Finding, Id, blocker, blockers, note
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.approval import unapproved
from ..._engine.unported import obstacles
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS
from ..upgrade.staging import in_stage
from . import origin
from .phase import OPERATION, LegPlan, Passage
from .phases import LEGS

DEPARTURE = "departure"
GOING_BACK = "going-back"


@dataclass(frozen=True)
class Step:
    """One leg. `start` and `arrival` are its two descriptions as an inventory spells them, for the record."""

    name: str
    passage: Passage
    start: Description
    arrival: Description

    @property
    def goal(self) -> str:
        """Loose, so that a corrected image or size goes on with the same leg."""
        after = self.passage.after
        source = "SCIM" if after.identity.scim else "LDAP" if after.identity.ldap else None
        parts = (str(after.version), after.database.backend, after.identity.provider, source)
        return f"{self.name} to {', '.join(filter(None, parts))}"

    def plan(self) -> LegPlan:
        return LEGS[self.name].plan(self.passage)


@dataclass(frozen=True)
class Route:
    """`later` are the legs past `stop_after`. `earlier` is the journal of an unfinished leg."""

    steps: Sequence[Step] = ()
    later: Sequence[Step] = ()
    findings: Sequence[Finding] = ()
    earlier: JournalEntry | None = None

    @property
    def is_migration(self) -> bool:
        """Whether it is more than the upgrade playbook can do."""
        return bool(self.earlier) or any(step.name != UPGRADE for step in (*self.steps, *self.later))


@dataclass(frozen=True)
class RoutePlan:
    route: Route
    legs: Sequence[tuple[Step, LegPlan]]
    whole: Plan

    def lines(self) -> Iterator[str]:
        for number, (step, plan) in enumerate(self.legs, 1):
            yield f"Leg {number}, {step.name}: {plan.summary}{' (unfinished)' if step.passage.done else ''}."
            yield f"  Downtime: {plan.downtime}"
            yield f"  Way back: {plan.way_back}"
        if self.route.later:
            yield f"Left for a later run: {', '.join(step.name for step in self.route.later)}."


def under_way(clients: Clients, description: Description) -> JournalEntry | None:
    entry = unfinished(clients, description)
    return entry if entry and entry.operation == OPERATION and DEPARTURE in entry.done else None


def on_the_way(before: Description, target: Description) -> Description:
    """An earlier description, steered as `target` says. The route as a whole is what was approved."""
    older = target.migrate.charts if before.version.major < 8 <= target.version.major else None
    policy = replace(target.upgrade, max_unavailable=before.upgrade.max_unavailable)
    return replace(before, charts=older or target.charts, upgrade=policy, approved_plan=None)


def departed(saved: Mapping[str, Any], side: str, clients: Clients, target: Description) -> Description:
    return on_the_way(origin.load(saved[DEPARTURE][side], target, clients.hide), target)


def find_route(clients: Clients, description: Description, live: Live | None = None) -> Route:
    """Cheap where there is nothing to migrate."""
    live, platform = live or Delivered(clients.kube, description), PLATFORMS[description.platform]
    migration = platform.migration
    findings: list[Finding] = []
    if earlier := under_way(clients, description):
        before = departed(earlier.done, "before", clients, description)
    elif recorded := last_applied.last_applied(description, live):
        if recorded.platform != description.platform or not _steps(clients, recorded, description, None):
            return Route()
        installed = platform.installed(description, live)
        if installed and installed.version and installed.version.major != recorded.version.major:
            return Route()  # Something else has moved it, so the record says nothing about it.
        before, findings = origin.recovered(recorded, description, live, clients.hide)
        before = on_the_way(migration.standing(before, live), description)
    else:
        return Route()
    steps = _steps(clients, before, description, earlier)
    cut = legs_to_run([step.name for step in steps], description.migrate.stop_after, rebuilt=before.version.major >= 8)
    findings += migration.check(before, description)
    return Route(steps[:cut], steps[cut:], findings, earlier)


def _steps(clients: Clients, before: Description, described: Description, earlier: JournalEntry | None) -> list[Step]:
    migration = PLATFORMS[described.platform].migration
    target = replace(migration.pinned(described), approved_plan=None)
    now = migration.pinned(before)
    steps: list[Step] = []
    for name, move in migration.moves(now, target):
        if not LEGS[name].needed(now, after := move(now)):
            continue
        arrival = after
        for section in ("database", "identity"):
            spelt = replace(arrival, **{section: getattr(described, section)})
            arrival = spelt if migration.pinned(spelt) == after else arrival
        step = Step(
            name, Passage(clients, now, after, is_next=not steps), steps[-1].arrival if steps else before, arrival
        )
        if earlier and not steps and earlier.goal == step.goal:
            step = replace(step, passage=replace(step.passage, done=earlier.done))
        steps.append(step)
        now = after
    return steps


def plan_route(clients: Clients, description: Description, route: Route) -> RoutePlan:
    """Findings are not settled."""
    findings = [*route.findings, *_obstacles(clients, description, route)]
    legs: list[tuple[Step, LegPlan]] = []
    changes: list[Change] = []
    for step in () if any(not each.allow_keys for each in blockers(findings)) else route.steps:
        try:
            plan = step.plan()
        except Failure as failure:
            findings += failure.findings
            continue
        legs.append((step, plan))
        changes += in_stage(step.name, [whole_leg(step, plan), *plan.changes])
        findings += plan.findings
    if not route.earlier:  # What is left of a leg that was cut short differs from the leg that was approved.
        findings += unapproved(description, changes)
        for first, _ in legs[:1]:
            findings += review_reopening(first.passage.observe(first.passage.before), changes)
        findings += conf_costs.review(observe(clients, description))[0] if legs else ()
    findings += _remainder(description, route)
    return RoutePlan(route, legs, Plan(tuple(changes), tuple(dict.fromkeys(findings))))


def whole_leg(step: Step, plan: LegPlan) -> Change:
    ref = Ref("slipway", "Migration", step.name, step.arrival.namespace)
    return Change(Action.UPDATE, ref, impact=Impact.DISRUPTIVE, detail=plan.summary)


def _obstacles(clients: Clients, description: Description, route: Route) -> Iterator[Finding]:
    steps, earlier = [*route.steps, *route.later], route.earlier
    if earlier and (GOING_BACK in earlier.done or not steps or steps[0].goal != earlier.goal):
        turned = GOING_BACK in earlier.done
        reason = f"The leg {earlier.goal} has not finished, and " + (
            "is being taken back." if turned else "the description now asks for something else."
        )
        fix = "Run with -e slipway_migrate_action=back" + ("." if turned else ", or put the description back.")
        yield blocker(Id.MIGRATION_UNFINISHED, "slipway_migrate_action", reason, fix)
    elif steps:
        yield from obstacles(clients, description, OPERATION, steps[0].goal)
    else:
        yield from _no_route(clients, description)


def _no_route(clients: Clients, description: Description) -> Iterator[Finding]:
    live = Delivered(clients.kube, description)
    if not PLATFORMS[description.platform].installed(description, live):
        reason = f"No cluster {description.name} runs in the namespace {description.namespace}."
        fix = "Check the platform, the name, the namespace and the connection, or run the create playbook."
        yield blocker(Id.CLUSTER_MISSING, "slipway_name", reason, fix)
    elif not last_applied.last_applied(description, live):
        reason = "The cluster has no record of a description, so nothing says what a migration starts from."
        fix = "Run the adopt playbook, and the create playbook with what it writes. Then change the description."
        yield blocker(Id.RECORD_MISSING, "slipway_name", reason, fix)


def _remainder(description: Description, route: Route) -> Iterator[Finding]:
    if route.later:
        reason = f"The run stops before the legs {', '.join(step.name for step in route.later)}."
        yield note(Id.MIGRATION_PAUSED, "slipway_migrate.stop_after", reason, "Remove the setting to go on.")
    elif route.steps:
        reached, wanted = (DESCRIPTION.dump(each) for each in (route.steps[-1].arrival, description))
        keys = ({*reached, *wanted}).difference(last_applied.NOT_RECORDED)
        if differing := sorted(f"slipway_{key}" for key in keys if reached.get(key) != wanted.get(key)):
            reason = f"The description also changes {', '.join(differing)}, which no leg applies."
            yield note(Id.MIGRATION_REMAINDER, differing[0], reason, "Run the plan playbook afterwards.")
