"""What an upgrade would do, stage by stage. Nothing here writes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from ..._model.approval import unapproved
from ..._model.backup import backup_name
from ..._model.description.cluster import DESCRIPTION, Description
from ..._model.findings import Finding, blocker, blockers, hazard
from ..._model.journal import Entry
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.upgrade import path
from ..._model.upgrade.route import Leg, Origin, Reach, legs
from ..._platforms import policy
from ..._platforms.course import Course
from ..._platforms.interface import Part
from ..backup.take import backup_needs, foresee_backup
from ..cluster import record
from ..cluster.journal import obstacles, unfinished
from ..cluster.mounts import with_jobs
from ..cluster.partition_states import review_reopening
from ..cluster.planning import plan_record
from ..cluster.rolls import mixed_partitions, rolling_groups
from ..cluster.stages import classified, plan_stages
from ..cluster.survey import Survey, cluster_missing
from ..preflight.checks import preflight
from ..preflight.permissions import RESTARTS
from . import gates, staging
from .releases import OtherReleases
from .watch import Watch, job_findings

OPERATION = "upgrade"
# What `create` says of the things that an upgrade is there to do.
_OURS = ("version-change", "secret-job-left")
_BACKUP_SERVES = timedelta(hours=1)


@dataclass(frozen=True)
class UpgradePlan:
    """`stages` has the changes of each stage that is still to come, in order. Findings are not settled.

    `earlier` is the journal of an unfinished upgrade, whatever its goal was.
    """

    survey: Survey
    course: Course
    goal: str
    earlier: Entry | None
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
        return legs(self.course.origin, self.course.careful, self.course.rolling)

    def done(self, stage: str) -> bool:
        return bool(self.earlier and self.resumes and stage in self.earlier.done)


def needs_upgrade(seen: Survey) -> bool:
    """Whether a release or a Slurm image differs from the description, or an upgrade is unfinished. It is cheap."""
    return _is_needed(_outline(seen))


def plan_upgrade(seen: Survey, done: Mapping[str, Any] | None = None) -> UpgradePlan:
    """With no stages if none is needed, or if the path is refused. `done` is for one in another operation's journal."""
    outline = _outline(seen, done)
    if not seen.installed:
        return replace(outline, findings=(cluster_missing(seen.description),))
    if not _is_needed(outline):
        return outline
    findings = [*seen.findings, *_review(outline)]
    if any(not each.consents for each in blockers(findings)):
        return replace(outline, findings=tuple(findings))
    stages: dict[str, tuple[Change, ...]] = {}
    for name, plan in _stages(outline):
        stages[name] = plan.changes
        findings += plan.findings
    planned = replace(outline, stages=stages)
    changes = [each for each in planned.whole.changes if each.ref.kind != "Backup"]
    backup = backup_needs(seen) if staging.BACKUP in stages else ()
    findings += [*seen.desired.findings, *preflight(seen, changes, False, RESTARTS, backup), *_safeguards(planned)]
    findings += review_reopening(seen, changes)
    if not planned.resumes:  # What is left of a stage that was cut short differs from the stage that was approved.
        findings += unapproved(seen.description, planned.whole.changes)
    return replace(planned, findings=tuple(dict.fromkeys(findings)))


def _outline(seen: Survey, done: Mapping[str, Any] | None = None) -> UpgradePlan:
    description = seen.description
    entry = unfinished(seen.tools, description) if seen.installed else None
    earlier = entry if entry and entry.operation == OPERATION else None
    if done is not None:
        earlier = Entry(OPERATION, _goal(description), "", done=done)
    outline = UpgradePlan(seen, seen.platform.course(description, seen.desired, seen.live), _goal(description), earlier)
    if earlier and outline.done(staging.ORIGIN):
        origin = Origin.load(earlier.done[staging.ORIGIN])
        return replace(outline, course=replace(outline.course, origin=origin))
    return outline


def _is_needed(outline: UpgradePlan) -> bool:
    return bool(outline.survey.installed and (outline.course.origin.moves or outline.earlier))


def _goal(description: Description) -> str:
    """Other images make another upgrade, which starts from wherever this one has got to."""
    dumped = DESCRIPTION.dump(description)
    named = [dumped.get(key) for key in ("images", "nodes", "login", "overrides")]
    digest = hashlib.sha256(json.dumps([str(description.operator_version), *named], sort_keys=True).encode())
    return f"{description.version}, images {digest.hexdigest()[:8]}"


def _review(outline: UpgradePlan) -> Iterator[Finding]:
    seen, description = outline.survey, outline.survey.description
    recorded = record.last_applied(description, seen.live)
    if recorded and recorded.platform != description.platform:
        yield policy.platform_change(recorded.platform)
    reviewed = [
        *policy.review(description, seen.desired, seen.installed, seen.live),
        *with_jobs(seen, seen.platform.review(description, seen.desired, seen.live)),
    ]
    yield from (each for each in reviewed if each.id not in _OURS)
    refused = {each.id for each in blockers(reviewed)}
    checked = path.check(outline.course.origin, description.version, description.operator_version)
    yield from (each for each in checked if each.id not in refused)
    yield from outline.course.findings
    yield from obstacles(seen.tools, description, OPERATION, outline.goal, [OPERATION])
    yield from _losses(seen)
    yield from mixed_partitions(seen, recorded)


def _losses(seen: Survey) -> Iterator[Finding]:
    counts = {group.name: group.count for group in seen.desired.workers}
    groups, partitions = (seen.installed.workers, seen.installed.partitions) if seen.installed else ((), ())
    lost = [
        *(f"nodes of group {each.name}" for each in groups if counts.get(each.name, -1) < each.count),
        *(f"partition {name}" for name in partitions if name not in seen.desired.partitions),
    ]
    if lost:
        reason = f"The description also takes away {', '.join(lost)}."
        fix = "Keep them for the upgrade, and remove them with the create playbook before or after it."
        yield blocker("upgrade-shrinks", "slipway_nodes", reason, fix)


def _safeguards(planned: UpgradePlan) -> Iterator[Finding]:
    seen = planned.survey
    if staging.BACKUP in planned.stages:
        yield from foresee_backup(seen)
    elif not seen.description.upgrade.backup and any(each.converts for each in planned.course.origin.images):
        reason = "Slurm may convert its database and state for good, and no backup is taken."
        yield hazard("no-backup", "slipway_upgrade.backup", reason, "Remove the setting, or back up in another way.")
    # The stage that started a conversion has nothing left to write, and only waits for it.
    waits_only = planned.resumes and not next(iter(planned.stages.values()), ())
    if not waits_only and (pod := gates.starting_slurmdbd(seen)):
        reason = f"{gates.converting(pod)} This run could restart it."
        yield hazard("database-converting", str(Ref.of(pod)), reason, gates.LET_IT_FINISH)
    if not planned.earlier and (why := gates.silence(seen)):
        reason = f"An upgrade starts from a cluster that works, and {why}."
        yield blocker("slurm-silent", "slipway_name", reason, "Mend that first, at the versions that run.")
    yield from job_findings(seen, [group.ref for group in rolling_groups(seen, planned.whole.changes)])
    yield from OtherReleases(seen, planned.course.origin).findings()


def _stages(outline: UpgradePlan) -> Iterator[tuple[str, Plan]]:
    seen, course, earlier = outline.survey, outline.course, outline.earlier
    taken = earlier.done.get(staging.BACKUP) if earlier else None
    if seen.description.upgrade.backup and (not taken or _is_outdated(seen, taken)):
        yield staging.BACKUP, Plan((staging.backup_change(seen, "upgrade"),))
    if course.hold and course.origin.operator and seen.installed and not outline.done(staging.HOLD):
        yield staging.HOLD, Plan(tuple(map(staging.hold_change, seen.installed.workers)))
    shared = Plan()
    for name, stage in staging.operator_stages(seen, course.origin).items():
        if not outline.done(name):
            plan = plan_stages(seen, [stage], shared.changes)
            shared = Plan.of([shared, plan])
            yield name, plan
    yield from _legs(outline, shared)
    if seen.description.upgrade.verify and not outline.done(staging.VERIFY):
        yield staging.VERIFY, Plan()


def _is_outdated(seen: Survey, backup: str) -> bool:
    """The cluster has worked on since, and a conversion is still to come."""
    if backup >= backup_name(datetime.now(UTC) - _BACKUP_SERVES, ""):
        return False
    images = seen.platform.course(seen.description, seen.desired, seen.live).origin.images
    return any(each.converts for each in images) and not gates.silence(seen)


def _legs(outline: UpgradePlan, shared: Plan) -> Iterator[tuple[str, Plan]]:
    """Each leg can only be compared with what runs today, so its own changes are what it adds to the one before."""
    seen, course = outline.survey, outline.course
    rolled = Watch(seen, course).outdated_groups() if course.hold else set()
    previous, overrides = Plan(), None
    for leg in (each for each in outline.legs if not outline.done(each.name)):
        plan = previous
        if leg.overrides != overrides:
            plan = staging.plan_own(staging.with_overrides(seen, leg.overrides), course, shared)
        changes = _since(seen, previous.changes, plan.changes)
        rolled |= {each.ref for each in changes if each.impact is Impact.ROLLS_NODES}
        changes = staging.unrolled(course, changes)
        if course.hold and leg.reach is Reach.ALL:
            changes += tuple(
                staging.roll_change(each, each.count) for each in seen.desired.workers if each.ref in rolled
            )
        disposable = [str(ref) for ref in course.disposable]
        own = Plan(changes, tuple(each for each in plan.findings if each.path not in disposable))
        yield leg.name, Plan.of([own, _rest(outline)]) if leg.last else own
        previous, overrides = plan, leg.overrides


def _rest(outline: UpgradePlan) -> Plan:
    """The last leg is a whole `create`."""
    seen = outline.survey
    staying = [
        each for each in seen.desired.stages if each.part is Part.OPERATOR and not outline.course.origin.operator
    ]
    return Plan.of([plan_stages(seen, staying) if staying else Plan(), plan_record(seen.tools, seen.description)])


def _since(seen: Survey, earlier: Sequence[Change], later: Sequence[Change]) -> tuple[Change, ...]:
    before, after = ({change.ref: change for change in each} for each in (earlier, later))
    sides = {ref: (old.after, after[ref].after if ref in after else old.before) for ref, old in before.items()}
    again = [Change(Action.UPDATE, ref, old, new) for ref, (old, new) in sides.items() if old and new and old != new]
    return (*(each for each in later if each.ref not in before), *classified(seen, Plan(tuple(again))).changes)
