"""An upgrade's checks, and the prediction of its stages. Nothing here writes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from math import inf
from typing import Any

from ..._clients.slurm import SlurmError
from ..._cluster import last_applied
from ..._cluster.context import Cluster
from ..._cluster.daemons import control_plane
from ..._cluster.nodes.jobs import due_for_requeue
from ..._cluster.planning.partition_states import review_reopening
from ..._cluster.planning.rolls import mixed_partitions, rolling_groups
from ..._cluster.planning.stages import plan_record, plan_stages, with_impacts
from ..._cluster.preflight.checks import preflight
from ..._cluster.preflight.permissions import RESTARTS
from ..._cluster.review import review_cluster
from ..._core.findings import Finding, Id, blocker, hazard, note, warning
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.wording import listed_as
from ..._platforms.base import policy
from ..._platforms.base.interface import Handled, Part
from ..._platforms.base.version_changes import VersionChanges
from ..._slurm.state import running_on
from ..backup.format import backup_name
from ..backup.writing import backup_permissions, review_backup_and_gaps
from . import path, staging
from .releases import OtherReleases
from .roll_snapshot import outdated_groups
from .stages import RollScope, UpgradeStage, cluster_stages

_BACKUP_MAX_AGE = timedelta(hours=1)


@dataclass(frozen=True)
class UpgradeState:
    """A cluster, and how far an unfinished upgrade of it has come.

    `earlier` has what that upgrade's steps saved, and is None if there is none. Unless `resumed`, it had another goal.
    """

    cluster: Cluster
    earlier: Mapping[str, Any] | None = None
    resumed: bool = False

    @property
    def done(self) -> Mapping[str, Any]:
        return self.earlier if self.earlier and self.resumed else {}

    @cached_property
    def versions(self) -> VersionChanges:
        saved = self.done.get(staging.VERSIONS)
        return VersionChanges.load(saved) if saved else self.cluster.upgrade_strategy.versions

    @property
    def needed(self) -> bool:
        """Whether a release or a Slurm image differs from the description, or an upgrade is unfinished."""
        return bool(self.cluster.installed and (self.earlier is not None or self.versions.moves))

    @property
    def first_backup(self) -> str:
        """The unfinished upgrade's backup. One that takes over keeps it, as it is of the cluster before both."""
        return str((self.earlier or {}).get(staging.BACKUP) or "")


def review(state: UpgradeState) -> Iterator[Finding]:
    """The findings that need no plan of the stages."""
    cluster, description = state.cluster, state.cluster.description
    yield from cluster.findings
    applied = last_applied.last_applied(description, cluster.live)
    if applied and applied.platform != description.platform:
        yield policy.platform_change(applied.platform)
    yield from review_cluster(cluster, Handled.VERSION | Handled.DISPOSABLE)
    yield from path.check(state.versions, description.version, description.operator_version)
    yield from path.conversions(state.versions)
    yield from cluster.upgrade_strategy.findings
    yield from _losses(cluster)
    yield from mixed_partitions(cluster, applied)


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


def review_stages(state: UpgradeState, stages: Mapping[str, Sequence[Change]], playbook: str) -> Iterator[Finding]:
    """The findings about the stages that are still to come, given with their changes and in order."""
    cluster, backs_up = state.cluster, bool(stages.get(staging.BACKUP))
    changes = [change for name, each in stages.items() if name != staging.BACKUP for change in each]
    yield from cluster.desired.findings
    yield from preflight(cluster, changes, False, RESTARTS, backup_permissions(cluster) if backs_up else ())
    if backs_up:
        yield from review_backup_and_gaps(cluster)
    elif not cluster.description.upgrade.backup and any(each.converts for each in state.versions.images):
        reason = "Slurm may convert its database and state for good, and no backup is taken."
        yield hazard(Id.NO_BACKUP, "slipway_upgrade.backup", reason, "Remove the setting, or back up in another way.")
    # The stage that started a conversion has nothing left to write, and only waits for it.
    waits_only = state.resumed and not next(iter(stages.values()), ())
    if not waits_only and (pod := control_plane.starting_slurmdbd(cluster)):
        reason = f"{control_plane.converting(pod)} This run could restart it."
        yield hazard(Id.DATABASE_CONVERTING, str(Ref.of(pod)), reason, control_plane.let_it_finish(playbook))
    if state.earlier is None and (why := control_plane.health_error(cluster)):
        reason = f"An upgrade starts from a cluster that works, and {why}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Repair that first, at the versions that run.")
    yield from _jobs(cluster, [name for each in rolling_groups(cluster, changes) for name in cluster.worker_pods(each)])
    yield from OtherReleases(cluster, state.versions).findings()
    yield from review_reopening(cluster, changes)


def _jobs(cluster: Cluster, nodes: Sequence[str]) -> Iterator[Finding]:
    """What the roll of these nodes would do to the jobs that run now."""
    try:
        jobs = running_on(cluster.slurm.jobs(), nodes) if nodes else []
        requeued = due_for_requeue(cluster, dict.fromkeys(jobs, inf))
    except SlurmError:  # A first run has a finding for that, and a later one may be what repairs Slurm.
        return
    if requeued:
        after = cluster.description.upgrade.requeue.after
        when = f"{after} s after" if after else "when"
        reason = f"The upgrade requeues {listed_as(requeued, 'job')}, if still running {when} their nodes are drained."
        yield warning(Id.JOBS_REQUEUED, "slipway_upgrade.requeue", reason, "Remove the setting to wait for them.")
    if awaited := [job for job in jobs if job not in requeued]:
        reason = f"The upgrade waits for {listed_as(awaited, 'job')}."
        yield note(Id.JOBS_AWAITED, "slipway_upgrade", reason, "Its deadline and requeue settings bound the wait.")


def needs_backup(state: UpgradeState) -> bool:
    """Whether one is due: the first, or another because the cluster has worked on and a conversion is still to come."""
    cluster = state.cluster
    if not cluster.description.upgrade.backup or not state.first_backup:
        return cluster.description.upgrade.backup
    return (
        state.first_backup < backup_name(cluster.clients.clock.now() - _BACKUP_MAX_AGE, "")
        and any(each.converts for each in cluster.upgrade_strategy.versions.images)
        and not control_plane.health_error(cluster)
    )


def predict_stages(state: UpgradeState, shared: Plan) -> Iterator[tuple[UpgradeStage, Plan]]:
    """The cluster's stages that are still to come, each with its plan. `shared` has the operator's changes.

    A stage can only be compared with what runs today, so its own changes are what it adds to the one before.
    """
    cluster, strategy = state.cluster, state.cluster.upgrade_strategy
    rolled = outdated_groups(cluster) if strategy.manual_roll else set()
    previous, overrides = Plan(), None
    for stage in cluster_stages(state.versions, strategy.canary_overrides, strategy.rolling):
        if stage.name in state.done:
            continue
        plan = previous
        if stage.overrides != overrides:
            plan = staging.plan_own(staging.with_overrides(cluster, stage.overrides), strategy, shared)
        changes = _since(cluster, previous.changes, plan.changes)
        rolled |= {each.ref for each in changes if each.impact is Impact.ROLLS_NODES}
        changes = staging.unrolled(strategy, changes)
        if strategy.manual_roll and stage.rolls is RollScope.ALL:
            groups = (each for each in cluster.desired.workers if each.ref in rolled)
            changes += tuple(staging.roll_change(each, each.count) for each in groups)
        own = Plan(changes, plan.findings)
        yield stage, Plan.of([own, _rest_of_create(state)]) if stage.last else own
        previous, overrides = plan, stage.overrides


def _rest_of_create(state: UpgradeState) -> Plan:
    """What the last stage does beyond the others, as it is a whole `create`."""
    cluster = state.cluster
    staying = [each for each in cluster.desired.stages if each.part is Part.OPERATOR and not state.versions.operator]
    operator = plan_stages(cluster, staying) if staying else Plan()
    return Plan.of([operator, plan_record(cluster.clients, cluster.description)])


def _since(cluster: Cluster, earlier: Sequence[Change], later: Sequence[Change]) -> tuple[Change, ...]:
    before, after = ({change.ref: change for change in each} for each in (earlier, later))
    sides = {ref: (old.after, after[ref].after if ref in after else old.before) for ref, old in before.items()}
    again = [Change(Action.UPDATE, ref, old, new) for ref, (old, new) in sides.items() if old and new and old != new]
    return (*(each for each in later if each.ref not in before), *with_impacts(cluster, Plan(tuple(again))).changes)
