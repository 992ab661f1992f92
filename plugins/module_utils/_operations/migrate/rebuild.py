"""The leg across which the operator takes over what the chart used to hold, and a plain upgrade deletes the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._clients.slurm import SlurmError
from ..._model.description.cluster import Description
from ..._model.findings import Failure, Finding, blocker, blockers, warning
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.slurm import listed
from ..._model.upgrade import path
from ..._platforms import policy
from ..._platforms.migration import under_newer_operator
from ..backup.gaps import gaps
from ..backup.take import check_backup
from ..cluster.holds import check_holds
from ..cluster.journal import Journal
from ..cluster.mounts import with_jobs
from ..cluster.stages import attempt
from ..cluster.survey import Survey
from ..preflight.checks import preflight
from ..preflight.permissions import HELPER_PODS
from ..upgrade.gates import silence
from ..upgrade.staging import backup_change
from . import keeping, rebuild_keys, rebuild_release
from .closing import stranded
from .identity_review import compare_directories
from .leg import Leg, LegPlan, Outcome, Passage
from .rebuild_back import Retreat, is_installed, review_silence
from .rebuild_steps import BACKUP, Rebuild, archive_of
from .rebuild_values import check_values

# What `create` says of the things that this leg is there to do.
_OURS = ("version-change", "major-version-change")


class RebuildLeg(Leg):
    def needed(self, before: Description, after: Description) -> bool:
        return before.version != after.version

    def plan(self, passage: Passage) -> LegPlan:
        old, new = passage.survey(passage.before), passage.survey(passage.after)
        rebuilding = new.platform.migration.rebuilding(old.description, new.description, new.live)
        # A resumed run deploys what is described by then, so these hold for it too.
        findings = [*new.findings, *check_backup(new), *rebuilding.notices, *rebuilding.findings, *_losses(old, new)]
        details = Plan()
        if passage.done is None:
            findings += [*check_values(new.description, rebuilding), *_changed_users(old, new)]
            findings += [*check_holds(new.tools, new.description), *keeping.check(new.tools)]
        if passage.done is None and passage.is_next:
            findings += _review(old, new)
            details = _details(old, new) if all(each.consents for each in blockers(findings)) else details
        return LegPlan(
            f"{passage.before.version} to {passage.after.version}, with the state, the records and the keys",
            f"No job starts from the moment the partitions close{_awaited(old) if passage.is_next else ''}. Once the"
            " last job has ended, Slurm and the login pods are down for a backup, the upgrade, and perhaps a restore"
            " of that backup. Queued jobs stay queued.",
            "Until the clean-up, -e slipway_migrate_action=back. After the new release is installed that is a"
            " restore of the backup, which loses nothing unless the partitions have reopened.",
            details.changes,
            (*findings, *details.findings),
        )

    def run(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        Rebuild(passage, journal, outcome).run()

    def check_back(self, passage: Passage) -> list[Finding]:
        old, new = passage.survey(passage.before), passage.survey(passage.after)
        root = new.platform.migration.rebuilding(old.description, new.description, new.live).root
        if (backup := (passage.done or {}).get(BACKUP)) and is_installed(old, root):
            try:
                archive_of(new, backup).verify()
            except Failure as failure:
                return list(failure.findings)
            return list(review_silence(new, passage.done or {}))
        return []

    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        new = passage.survey(passage.after)
        root = new.platform.migration.rebuilding(passage.before, new.description, new.live).root
        if any(Ref.of(each) != root for each in new.live.peek(root.api_version, root.kind) or ()):
            passage = replace(passage, before=under_newer_operator(passage.before))
        Retreat(passage, journal, outcome).run()


def _losses(old: Survey, new: Survey) -> Iterator[Finding]:
    """slurmctld drops the queued jobs of a partition that it does not find at its start."""
    if lost := [name for name in old.desired.partitions if name not in new.desired.partitions]:
        reason = f"The description also takes away the {listed(lost, 'partition')}."
        fix = "Keep them for the migration, and remove them with the create playbook before or after it."
        yield blocker("upgrade-shrinks", "slipway_partitions", reason, fix)
    counts = {group.name: group.count for group in new.desired.workers}
    if fewer := [group.name for group in old.desired.workers if counts.get(group.name, -1) < group.count]:
        reason = f"The description also takes away nodes of the {listed(fewer, 'group')}."
        fix = "Keep them for the migration, and remove them with the create playbook before or after it."
        yield blocker("upgrade-shrinks", "slipway_nodes", reason, fix)


def _changed_users(old: Survey, new: Survey) -> tuple[Finding, ...]:
    """Another base or home within one kind of source needs no leg of its own, and arrives with this one."""
    before, after = old.description.identity, new.description.identity
    if before == after or not all(each.ldap or each.scim for each in (before, after)):
        return ()
    return attempt(lambda: Plan(findings=tuple(compare_directories(old, new)))).findings


def _review(old: Survey, new: Survey) -> Iterator[Finding]:
    description = new.description
    if not old.installed or (why := silence(old)):
        reason = f"A migration starts from a cluster that works, and {why if old.installed else 'none runs'}."
        yield blocker("slurm-silent", "slipway_name", reason, "Mend that first, at the versions that run.")
        return
    yield from stranded(old, new.desired.partitions)
    yield from rebuild_keys.review_host_keys(old)
    yield from (each for each in gaps(old) if each.path != "slipway_login")
    reviewed = [
        *policy.review(description, new.desired, new.installed, new.live),
        *with_jobs(old, new.platform.review(description, new.desired, new.live)),
    ]
    yield from (each for each in reviewed if each.id not in _OURS)
    course = new.platform.course(description, new.desired, new.live)
    yield from (
        each
        for each in path.check(course.origin, description.version, description.operator_version)
        if each.id != "one-way"
    )
    yield from course.findings
    yield from new.desired.findings
    if description.upgrade.requeue.methods:
        reason = "Running jobs are requeued as this setting says, and start again after the migration."
        yield warning("jobs-requeued", "slipway_upgrade.requeue", reason, "Remove the setting to wait for them.")


def _details(old: Survey, new: Survey) -> Plan:
    shared = rebuild_release.plan_operator(new)
    own = rebuild_release.plan_own(new, shared.changes)
    kept = rebuild_release.precious(old, own)
    keeps = tuple(Change(Action.UPDATE, ref, impact=Impact.NONE, detail="keeps it") for ref in kept)
    written = Plan.of([shared, rebuild_release.without(own, kept)])
    checked = Plan(findings=tuple(preflight(new, [*keeps, *written.changes], False, HELPER_PODS)))
    return Plan.of([Plan((backup_change(new, "migrate"), *keeps)), written, checked])


def _awaited(old: Survey) -> str:
    try:
        jobs = [job for job in old.slurm.jobs() if job.holds_nodes]
    except SlurmError:  # It is held, or there is a finding for that.
        return ""
    longest = max(jobs, key=lambda job: job.seconds_left, default=None)
    return f"; {len(jobs)} run now, the longest with {longest.time_left} left" if longest else "; none runs now"
