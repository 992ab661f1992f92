"""What an upgrade would do, stage by stage. Nothing here writes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from ..._cluster import last_applied
from ..._cluster.context import Cluster, cluster_missing
from ..._cluster.daemons import control_plane
from ..._cluster.journal import JournalEntry, unfinished
from ..._cluster.nodes.watch import Watch, job_findings
from ..._cluster.planning.mounts import with_jobs
from ..._cluster.planning.partition_states import review_reopening
from ..._cluster.planning.rolls import mixed_partitions, rolling_groups
from ..._cluster.planning.stages import classified, plan_record, plan_stages
from ..._cluster.preflight.checks import preflight
from ..._cluster.preflight.permissions import RESTARTS
from ..._config.description.cluster import DESCRIPTION, Description
from ..._core.findings import Finding, Id, blocker, blockers, hazard
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.approval import unapproved
from ..._engine.unported import obstacles
from ..._platforms.base import policy
from ..._platforms.base.interface import Part
from ..._platforms.base.upgrade import UpgradeStrategy
from ..._platforms.base.upgrade_stages import Leg, Origin, Reach, legs
from ..backup.format import backup_name
from ..backup.take import backup_needs, foresee_backup
from . import path, staging
from .releases import OtherReleases

OPERATION = "upgrade"
# What `create` says of the things that an upgrade is there to do.
_OURS = (Id.VERSION_CHANGE, Id.SECRET_JOB_LEFT)
_BACKUP_SERVES = timedelta(hours=1)


@dataclass(frozen=True)
class UpgradePlan:
    """`stages` has the changes of each stage that is still to come, in order. Findings are not settled.

    `earlier` is the journal of an unfinished upgrade, whatever its goal was.
    """

    cluster: Cluster
    strategy: UpgradeStrategy
    goal: str
    earlier: JournalEntry | None
    findings: tuple[Finding, ...] = ()
    stages: Mapping[str, tuple[Change, ...]] = field(default_factory=dict)

    @property
    def whole(self) -> Plan:
        changes = (change for name, each in self.stages.items() for change in staging.in_stage(name, each))
        return Plan(tuple(changes), self.findings)

    @property
    def resumes(self) -> bool:
        return bool(self.earlier and self.earlier.goal == self.goal)

    @property
    def legs(self) -> list[Leg]:
        return legs(self.strategy.origin, self.strategy.canary_overrides, self.strategy.rolling)

    def done(self, stage: str) -> bool:
        return bool(self.earlier and self.resumes and stage in self.earlier.done)


def needs_upgrade(cluster: Cluster) -> bool:
    """Whether a release or a Slurm image differs from the description, or an upgrade is unfinished. It is cheap."""
    return _is_needed(_outline(cluster))


def plan_upgrade(cluster: Cluster, done: Mapping[str, Any] | None = None) -> UpgradePlan:
    """With no stages if none is needed, or if the path is refused. `done` is for one in another operation's journal."""
    outline = _outline(cluster, done)
    if not cluster.installed:
        return replace(outline, findings=(cluster_missing(cluster.description),))
    if not _is_needed(outline):
        return outline
    findings = [*cluster.findings, *_review(outline)]
    if any(not each.allow_keys for each in blockers(findings)):
        return replace(outline, findings=tuple(findings))
    stages: dict[str, tuple[Change, ...]] = {}
    for name, plan in _stages(outline):
        stages[name] = plan.changes
        findings += plan.findings
    planned = replace(outline, stages=stages)
    changes = [each for each in planned.whole.changes if each.ref.kind != "Backup"]
    backup = backup_needs(cluster) if staging.BACKUP in stages else ()
    findings += [
        *cluster.desired.findings,
        *preflight(cluster, changes, False, RESTARTS, backup),
        *_safeguards(planned),
    ]
    findings += review_reopening(cluster, changes)
    if not planned.resumes:  # What is left of a stage that was cut short differs from the stage that was approved.
        findings += unapproved(cluster.description, planned.whole.changes)
    return replace(planned, findings=tuple(dict.fromkeys(findings)))


def _outline(cluster: Cluster, done: Mapping[str, Any] | None = None) -> UpgradePlan:
    description = cluster.description
    entry = unfinished(cluster.clients, description) if cluster.installed else None
    earlier = entry if entry and entry.operation == OPERATION else None
    if done is not None:
        earlier = JournalEntry(OPERATION, _goal(description), "", done=done)
    outline = UpgradePlan(
        cluster,
        cluster.platform.upgrade_strategy(description, cluster.desired, cluster.live),
        _goal(description),
        earlier,
    )
    if earlier and outline.done(staging.ORIGIN):
        origin = Origin.load(earlier.done[staging.ORIGIN])
        return replace(outline, strategy=replace(outline.strategy, origin=origin))
    return outline


def _is_needed(outline: UpgradePlan) -> bool:
    return bool(outline.cluster.installed and (outline.strategy.origin.moves or outline.earlier))


def _goal(description: Description) -> str:
    """Other images make another upgrade, which starts from wherever this one has got to."""
    dumped = DESCRIPTION.dump(description)
    named = [dumped.get(key) for key in ("images", "nodes", "login", "overrides")]
    digest = hashlib.sha256(json.dumps([str(description.operator_version), *named], sort_keys=True).encode())
    return f"{description.version}, images {digest.hexdigest()[:8]}"


def _review(outline: UpgradePlan) -> Iterator[Finding]:
    cluster, description = outline.cluster, outline.cluster.description
    recorded = last_applied.last_applied(description, cluster.live)
    if recorded and recorded.platform != description.platform:
        yield policy.platform_change(recorded.platform)
    reviewed = [
        *policy.review(description, cluster.desired, cluster.installed, cluster.live),
        *with_jobs(cluster, cluster.platform.review(description, cluster.desired, cluster.live)),
    ]
    yield from (each for each in reviewed if each.id not in _OURS)
    refused = {each.id for each in blockers(reviewed)}
    checked = path.check(outline.strategy.origin, description.version, description.operator_version)
    yield from (each for each in checked if each.id not in refused)
    yield from outline.strategy.findings
    yield from obstacles(cluster.clients, description, OPERATION, outline.goal, [OPERATION])
    yield from _losses(cluster)
    yield from mixed_partitions(cluster, recorded)


def _losses(cluster: Cluster) -> Iterator[Finding]:
    counts = {group.name: group.count for group in cluster.desired.workers}
    groups, partitions = (cluster.installed.workers, cluster.installed.partitions) if cluster.installed else ((), ())
    lost = [
        *(f"nodes of group {each.name}" for each in groups if counts.get(each.name, -1) < each.count),
        *(f"partition {name}" for name in partitions if name not in cluster.desired.partitions),
    ]
    if lost:
        reason = f"The description also takes away {', '.join(lost)}."
        fix = "Keep them for the upgrade, and remove them with the create playbook before or after it."
        yield blocker(Id.UPGRADE_SHRINKS, "slipway_nodes", reason, fix)


def _safeguards(planned: UpgradePlan) -> Iterator[Finding]:
    cluster = planned.cluster
    if staging.BACKUP in planned.stages:
        yield from foresee_backup(cluster)
    elif not cluster.description.upgrade.backup and any(each.converts for each in planned.strategy.origin.images):
        reason = "Slurm may convert its database and state for good, and no backup is taken."
        yield hazard(Id.NO_BACKUP, "slipway_upgrade.backup", reason, "Remove the setting, or back up in another way.")
    # The stage that started a conversion has nothing left to write, and only waits for it.
    waits_only = planned.resumes and not next(iter(planned.stages.values()), ())
    if not waits_only and (pod := control_plane.starting_slurmdbd(cluster)):
        reason = f"{control_plane.converting(pod)} This run could restart it."
        yield hazard(Id.DATABASE_CONVERTING, str(Ref.of(pod)), reason, control_plane.LET_IT_FINISH)
    if not planned.earlier and (why := control_plane.health_error(cluster)):
        reason = f"An upgrade starts from a cluster that works, and {why}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Mend that first, at the versions that run.")
    yield from job_findings(cluster, [group.ref for group in rolling_groups(cluster, planned.whole.changes)])
    yield from OtherReleases(cluster, planned.strategy.origin).findings()


def _stages(outline: UpgradePlan) -> Iterator[tuple[str, Plan]]:
    cluster, strategy, earlier = outline.cluster, outline.strategy, outline.earlier
    taken = earlier.done.get(staging.BACKUP) if earlier else None
    if cluster.description.upgrade.backup and (not taken or _is_outdated(cluster, taken)):
        yield staging.BACKUP, Plan((staging.backup_change(cluster, "upgrade"),))
    if strategy.hold and strategy.origin.operator and cluster.installed and not outline.done(staging.HOLD):
        yield staging.HOLD, Plan(tuple(map(staging.hold_change, cluster.installed.workers)))
    shared = Plan()
    for name, stage in staging.operator_stages(cluster, strategy.origin).items():
        if not outline.done(name):
            plan = plan_stages(cluster, [stage], shared.changes)
            shared = Plan.of([shared, plan])
            yield name, plan
    yield from _legs(outline, shared)
    if cluster.description.upgrade.verify and not outline.done(staging.VERIFY):
        yield staging.VERIFY, Plan()


def _is_outdated(cluster: Cluster, backup: str) -> bool:
    """The cluster has worked on since, and a conversion is still to come."""
    if backup >= backup_name(datetime.now(UTC) - _BACKUP_SERVES, ""):
        return False
    images = cluster.upgrade_strategy.origin.images
    return any(each.converts for each in images) and not control_plane.health_error(cluster)


def _legs(outline: UpgradePlan, shared: Plan) -> Iterator[tuple[str, Plan]]:
    """Each leg can only be compared with what runs today, so its own changes are what it adds to the one before."""
    cluster, strategy = outline.cluster, outline.strategy
    rolled = Watch(cluster, strategy).outdated_groups() if strategy.hold else set()
    previous, overrides = Plan(), None
    for leg in (each for each in outline.legs if not outline.done(each.name)):
        plan = previous
        if leg.overrides != overrides:
            plan = staging.plan_own(staging.with_overrides(cluster, leg.overrides), strategy, shared)
        changes = _since(cluster, previous.changes, plan.changes)
        rolled |= {each.ref for each in changes if each.impact is Impact.ROLLS_NODES}
        changes = staging.unrolled(strategy, changes)
        if strategy.hold and leg.reach is Reach.ALL:
            changes += tuple(
                staging.roll_change(each, each.count) for each in cluster.desired.workers if each.ref in rolled
            )
        disposable = [str(ref) for ref in strategy.disposable]
        own = Plan(changes, tuple(each for each in plan.findings if each.path not in disposable))
        yield leg.name, Plan.of([own, _rest(outline)]) if leg.last else own
        previous, overrides = plan, leg.overrides


def _rest(outline: UpgradePlan) -> Plan:
    """The last leg is a whole `create`."""
    cluster = outline.cluster
    staying = [
        each for each in cluster.desired.stages if each.part is Part.OPERATOR and not outline.strategy.origin.operator
    ]
    return Plan.of(
        [plan_stages(cluster, staying) if staying else Plan(), plan_record(cluster.clients, cluster.description)]
    )


def _since(cluster: Cluster, earlier: Sequence[Change], later: Sequence[Change]) -> tuple[Change, ...]:
    before, after = ({change.ref: change for change in each} for each in (earlier, later))
    sides = {ref: (old.after, after[ref].after if ref in after else old.before) for ref, old in before.items()}
    again = [Change(Action.UPDATE, ref, old, new) for ref, (old, new) in sides.items() if old and new and old != new]
    return (*(each for each in later if each.ref not in before), *classified(cluster, Plan(tuple(again))).changes)
