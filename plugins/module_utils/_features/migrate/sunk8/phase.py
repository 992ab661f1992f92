"""The leg across which the operator takes over what the chart used to hold, and a plain upgrade deletes the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.daemons.control_plane import health_error
from ...._cluster.daemons.stopping import check_stopping
from ...._cluster.data import retention
from ...._cluster.planning.mounts import with_jobs
from ...._cluster.planning.stages import attempt
from ...._cluster.preflight.checks import preflight
from ...._cluster.preflight.permissions import HELPER_PODS
from ...._config.description.cluster import Description
from ...._core.findings import Failure, Finding, Id, blocker, blockers, warning
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._engine.journal import Journal
from ...._platforms.base import policy
from ...._platforms.base.migration import under_newer_operator
from ...._slurm.state import listed
from ...backup.gaps import gaps
from ...backup.take import check_backup
from ...upgrade import path
from ...upgrade.staging import backup_change
from ..identity.review import compare_directories
from ..phase import Leg, LegPlan, Outcome, Passage
from . import keys, release
from .closing import stranded
from .rollback import Retreat, is_installed, review_silence
from .steps import BACKUP, Rebuild, archive_of
from .values import check_values

# What `create` says of the things that this leg is there to do.
_OURS = (Id.VERSION_CHANGE, Id.MAJOR_VERSION_CHANGE)


class RebuildLeg(Leg):
    def needed(self, before: Description, after: Description) -> bool:
        return before.version != after.version

    def plan(self, passage: Passage) -> LegPlan:
        old, new = passage.observe(passage.before), passage.observe(passage.after)
        rebuilding = new.platform.migration.rebuilding(old.description, new.description, new.live)
        # A resumed run deploys what is described by then, so these hold for it too.
        findings = [*new.findings, *check_backup(new), *rebuilding.notices, *rebuilding.findings, *_losses(old, new)]
        details = Plan()
        if passage.done is None:
            findings += [*check_values(new.description, rebuilding), *_changed_users(old, new)]
            findings += [*check_stopping(new.clients, new.description), *retention.check(new.clients)]
        if passage.done is None and passage.is_next:
            findings += _review(old, new)
            details = _details(old, new) if all(each.allow_keys for each in blockers(findings)) else details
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
        old, new = passage.observe(passage.before), passage.observe(passage.after)
        root = new.platform.migration.rebuilding(old.description, new.description, new.live).root
        if (backup := (passage.done or {}).get(BACKUP)) and is_installed(old, root):
            try:
                archive_of(new, backup).verify()
            except Failure as failure:
                return list(failure.findings)
            return list(review_silence(new, passage.done or {}))
        return []

    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        new = passage.observe(passage.after)
        root = new.platform.migration.rebuilding(passage.before, new.description, new.live).root
        if any(Ref.of(each) != root for each in new.live.peek(root.api_version, root.kind) or ()):
            passage = replace(passage, before=under_newer_operator(passage.before))
        Retreat(passage, journal, outcome).run()


def _losses(old: Cluster, new: Cluster) -> Iterator[Finding]:
    """slurmctld drops the queued jobs of a partition that it does not find at its start."""
    if lost := [name for name in old.desired.partitions if name not in new.desired.partitions]:
        reason = f"The description also takes away the {listed(lost, 'partition')}."
        fix = "Keep them for the migration, and remove them with the create playbook before or after it."
        yield blocker(Id.UPGRADE_SHRINKS, "slipway_partitions", reason, fix)
    counts = {group.name: group.count for group in new.desired.workers}
    if fewer := [group.name for group in old.desired.workers if counts.get(group.name, -1) < group.count]:
        reason = f"The description also takes away nodes of the {listed(fewer, 'group')}."
        fix = "Keep them for the migration, and remove them with the create playbook before or after it."
        yield blocker(Id.UPGRADE_SHRINKS, "slipway_nodes", reason, fix)


def _changed_users(old: Cluster, new: Cluster) -> tuple[Finding, ...]:
    """Another base or home within one kind of source needs no leg of its own, and arrives with this one."""
    before, after = old.description.identity, new.description.identity
    if before == after or not all(each.ldap or each.scim for each in (before, after)):
        return ()
    return attempt(lambda: Plan(findings=tuple(compare_directories(old, new)))).findings


def _review(old: Cluster, new: Cluster) -> Iterator[Finding]:
    description = new.description
    if not old.installed or (why := health_error(old)):
        reason = f"A migration starts from a cluster that works, and {why if old.installed else 'none runs'}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Mend that first, at the versions that run.")
        return
    yield from stranded(old, new.desired.partitions)
    yield from keys.review_host_keys(old)
    yield from (each for each in gaps(old) if each.path != "slipway_login")
    reviewed = [
        *policy.review(description, new.desired, new.installed, new.live),
        *with_jobs(old, new.platform.review(description, new.desired, new.live)),
    ]
    yield from (each for each in reviewed if each.id not in _OURS)
    strategy = new.platform.upgrade_strategy(description, new.desired, new.live)
    yield from (
        each
        for each in path.check(strategy.origin, description.version, description.operator_version)
        if each.id != Id.ONE_WAY
    )
    yield from strategy.findings
    yield from new.desired.findings
    if description.upgrade.requeue.methods:
        reason = "Running jobs are requeued as this setting says, and start again after the migration."
        yield warning(Id.JOBS_REQUEUED, "slipway_upgrade.requeue", reason, "Remove the setting to wait for them.")


def _details(old: Cluster, new: Cluster) -> Plan:
    shared = release.plan_operator(new)
    own = release.plan_own(new, shared.changes)
    kept = release.precious(old, own)
    keeps = tuple(Change(Action.UPDATE, ref, impact=Impact.NONE, detail="keeps it") for ref in kept)
    written = Plan.of([shared, release.without(own, kept)])
    checked = Plan(findings=tuple(preflight(new, [*keeps, *written.changes], False, HELPER_PODS)))
    return Plan.of([Plan((backup_change(new, "migrate"), *keeps)), written, checked])


def _awaited(old: Cluster) -> str:
    try:
        jobs = [job for job in old.slurm.jobs() if job.holds_nodes]
    except SlurmError:  # It is held, or there is a finding for that.
        return ""
    longest = max(jobs, key=lambda job: job.seconds_left, default=None)
    return f"; {len(jobs)} run now, the longest with {longest.time_left} left" if longest else "; none runs now"
