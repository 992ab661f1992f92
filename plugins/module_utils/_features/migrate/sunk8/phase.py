"""The phase in which the operator takes over from the chart, where a plain upgrade would delete the data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.daemons.control_plane import health_error
from ...._cluster.daemons.stopping import check_stopping
from ...._cluster.data import retention
from ...._cluster.journal import JournalEntry
from ...._cluster.nodes.jobs import running_jobs
from ...._cluster.planning.stages import try_plan
from ...._cluster.preflight.checks import preflight
from ...._cluster.preflight.permissions import HELPER_PODS
from ...._cluster.review import review_cluster
from ...._config.description.cluster import Description
from ...._core.findings import Finding, Id, blocker, blockers, hard_blockers, hazard, warning
from ...._core.objects import Ref
from ...._core.plan import Plan
from ...._core.tree import dig, leaves
from ...._core.wording import listed_as
from ...._engine.operation import Result, Step
from ...._platforms.base.interface import Handled
from ...._platforms.base.migration import RebuildSpec, under_newer_operator
from ...._platforms.sunk.conversion.convert import convert
from ...._platforms.sunk.conversion.options import Options
from ...backup.gaps import gaps
from ...backup.writing import backup_change, check_backup
from ...upgrade import path
from ..identity.review import compare_directories
from ..phase import BACKUP, OPERATION, ROLLING_BACK, Phase, PhaseContext, PhasePlan
from . import keys, release
from .closing import stranded
from .rollback import rollback_steps
from .steps import COMPARE, INSTALL, JOBS, OPENING, OPERATOR, PROTECT, RESTORED, Rebuild


class RebuildPhase(Phase):
    def needed(self, before: Description, after: Description) -> bool:
        return before.version != after.version

    def plan(self, context: PhaseContext) -> PhasePlan:
        old, new = context.old(), context.new()
        spec = new.platform.migration.rebuild_spec(old.description, new.description, new.live)
        # A resumed run deploys what is described by then, so these hold for it too.
        findings = [*new.findings, *check_backup(new), *spec.notices, *spec.findings, *_shrinks(old, new)]
        predicted: dict[str, Plan] = {}
        if context.done is None:
            findings += [*check_values(new.description, spec), *_changed_users(old, new)]
            findings += [*check_stopping(new.clients, new.description), *retention.check(new.clients)]
        if context.done is None and context.is_next:
            findings += _review(old, new)
            predicted = predicted if hard_blockers(findings) else _predict(old, new)
        return PhasePlan(
            f"{context.before.version} to {context.after.version}, with the state, the records and the keys",
            f"No job starts from the moment the partitions close{_awaited(old) if context.is_next else ''}. Once the"
            " last job has ended, Slurm and the login pods are down for a backup, the upgrade, and perhaps a restore"
            " of that backup. Queued jobs stay queued.",
            "Until the clean-up, -e slipway_migrate_action=back. After the new release is installed that is a"
            " restore of the backup, which loses nothing unless the partitions have reopened.",
            [Step.checks(findings), *Rebuild(context, spec).steps(predicted)],
        )

    def facts(self, result: Result) -> dict[str, Any]:
        saved = result.saved
        facts = {key: saved[step] for key, step in (("requeued", JOBS), ("compared", COMPARE)) if step in saved}
        restored = {key: saved[step] for key, step in RESTORED.items() if step in saved}
        return {**facts, "restored": restored} if restored else facts

    def rollback_steps(self, context: PhaseContext) -> list[Step]:
        return list(rollback_steps(context, _root(context, context.new())))

    def rollback_target(self, context: PhaseContext) -> Description:
        """The old description. It leaves the operator as it is while that serves another cluster."""
        root = _root(context, new := context.new())
        shared = any(Ref.of(each) != root for each in new.live.peek(root.api_version, root.kind) or ())
        return under_newer_operator(context.before) if shared else context.before

    def rollback_losses(self, entry: JournalEntry, description: Description) -> list[Finding]:
        if ROLLING_BACK in entry.done or OPENING not in entry.done:
            return []
        reason = (
            f"The cluster has been in service since the phase that began at {entry.started}. A rollback restores the"
            " backup from then: later jobs and records are lost, and jobs that were queued then run again."
        )
        path, fix = "slipway_migrate_action", "Stay on this release, and correct what is wrong."
        return [hazard(Id.BACK_LOSES_WORK, path, reason, fix, subject=description.name, destroys_data=True)]


def _root(context: PhaseContext, new: Cluster) -> Ref:
    return new.platform.migration.rebuild_spec(context.before, new.description, new.live).root


def _shrinks(old: Cluster, new: Cluster) -> Iterator[Finding]:
    """Blockers for lost partitions and nodes. slurmctld drops the queued jobs of a partition that it does not find."""
    fix = "Keep them for the migration, and remove them with the create playbook before or after it."
    if lost := [name for name in old.desired.partitions if name not in new.desired.partitions]:
        reason = f"The description also takes away the {listed_as(lost, 'partition')}."
        yield blocker(Id.UPGRADE_SHRINKS, "slipway_partitions", reason, fix)
    counts = {group.name: group.count for group in new.desired.workers}
    if fewer := [group.name for group in old.desired.workers if counts.get(group.name, -1) < group.count]:
        reason = f"The description also takes away nodes of the {listed_as(fewer, 'group')}."
        yield blocker(Id.UPGRADE_SHRINKS, "slipway_nodes", reason, fix)


def _changed_users(old: Cluster, new: Cluster) -> tuple[Finding, ...]:
    """Compares the directories. Another base or home within one kind of source has no phase of its own."""
    before, after = old.description.identity, new.description.identity
    if before == after or not all(each.ldap or each.scim for each in (before, after)):
        return ()
    return try_plan(lambda: Plan(findings=tuple(compare_directories(old, new)))).findings


def _review(old: Cluster, new: Cluster) -> Iterator[Finding]:
    description = new.description
    if not old.installed or (why := health_error(old)):
        reason = f"A migration starts from a cluster that works, and {why if old.installed else 'none runs'}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Correct that first, at the versions that run.")
        return
    yield from stranded(old, new.desired.partitions)
    yield from keys.review_host_keys(old)
    yield from gaps(old, host_keys=False)
    yield from review_cluster(new, Handled.VERSION | Handled.MAJOR_VERSION)
    strategy = new.upgrade_strategy
    yield from path.check(strategy.versions, description.version, description.operator_version)
    yield from strategy.findings
    yield from new.desired.findings
    if description.upgrade.requeue.methods:
        reason = "Running jobs are requeued as this setting says, and start again after the migration."
        yield warning(Id.JOBS_REQUEUED, "slipway_upgrade.requeue", reason, "Remove the setting to wait for them.")


def _predict(old: Cluster, new: Cluster) -> dict[str, Plan]:
    shared = release.plan_operator(new)
    kept = release.objects_to_keep(old, release.plan_own(new, shared.changes))
    keeps, own = release.keep_changes(kept), release.plan_own(new, shared.changes, kept)
    checked = preflight(new, [*keeps, *shared.changes, *own.changes], False, HELPER_PODS)
    backup = Plan((backup_change(new, OPERATION),))
    return {BACKUP: backup, PROTECT: Plan(keeps, tuple(checked)), OPERATOR: shared, INSTALL: own}


def _awaited(old: Cluster) -> str:
    try:
        jobs = running_jobs(old)
    except SlurmError:  # It is stopped, or there is a finding for that.
        return ""
    longest = max(jobs, key=lambda job: job.seconds_left, default=None)
    return f"; {len(jobs)} run now, the longest with {longest.time_left} left" if longest else "; none runs now"


def check_values(after: Description, spec: RebuildSpec) -> Iterator[Finding]:
    """Findings for live values that the description lacks, and would so lose, and for overrides from 7.x."""
    groups = tuple(group.name for group in after.login.groups)
    # The converter knows the releases up to 8.3.
    options = Options(f"8.{min(after.version.minor, 3)}", after.name, after.namespace, groups, False, "slurm", "7")
    live, plain = (convert(each, options) for each in (spec.old_values, spec.plain_values))
    yield from (replace(each, path=f"live values: {each.path}") for each in blockers(live.findings))
    lost = [
        ".".join(path)
        for path, value in leaves(live.values)
        if value not in (None, {}, [])
        and value != dig(plain.values, *path)
        and dig(spec.new_values, *path) in (None, dig(plain.values, *path))
    ]
    if lost and not live.blocked:
        keys = listed_as(lost, "key")
        reason = f"The release has values that the description does not give. On 8.x they are the {keys}."
        fix = "Put them in slipway_overrides; the migrate_values playbook converts a file of them."
        yield hazard(Id.VALUES_NOT_CARRIED, "slipway_overrides", reason, fix)
    for key, reason in convert(after.overrides, replace(options, major="8")).leftovers if after.overrides else ():
        fix = "Convert the overrides with the migrate_values playbook."
        yield hazard(Id.OVERRIDES_OUTDATED, f"slipway_overrides.{key}", reason, fix)
