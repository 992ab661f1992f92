"""The restore operation: its checks, and the changes that its steps will make."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons.stopping import check_stopping
from ..._cluster.nodes.jobs import jobs_in_the_way
from ..._cluster.planning import conf_costs
from ..._cluster.planning.stages import plan_namespaces
from ..._cluster.preflight import permissions
from ..._config.description.cluster import Description
from ..._config.description.reading import read_description
from ..._core.findings import Finding, Id
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.gate import require_allowed
from ..._engine.operation import Operation, Result, Start, Step, no_approval
from ..._engine.runner import refuse_unconfirmed, run_operation
from ..._platforms.base.interface import Live
from ..._platforms.base.platform import Capability
from ..._platforms.registry import require_capability
from ..backup import format as form
from ..backup import keys
from ..backup.archive import Archive
from ..backup.destination import check_destination, unencrypted
from ..backup.source import StoredBackup
from ..backup.writing import check_backup
from . import steps
from .rebuild import plan_rebuild
from .steps import OPERATION, has_data, keeps_slurm_stopped
from .suitability import partition_suitability, slurm_suitability, suitability

# A restore undoes each of these.
_SUPERSEDES = (OPERATION, "upgrade", "migrate")
_PRIVATE_CONFIG: permissions.Needs = (("", "configmaps", ("get", "create", "patch", "delete")),)
_DATA = (
    (steps.STATE, form.STATE, "SlurmState", "; its queued jobs are held, and its running ones requeued or ended"),
    (steps.DATABASE, form.DATABASE, "AccountingDatabase", ""),
    (steps.HOST_KEYS, form.HOST_KEYS, "SSHHostKeys", ""),
)


def restore(
    clients: Clients, description: Description, wanted: str, unconfirmed: Sequence[Finding] = ()
) -> tuple[Result, dict[str, Any]]:
    """Reads the whole backup once, and then restores it. Returns the result and the module's return values."""
    require_capability(description.platform, Capability.BACKUP)
    backup = StoredBackup(observe(clients, description), wanted)
    plan = partial(_steps, clients, description, backup)
    operation = Operation(
        OPERATION, clients, description, plan, "", _SUPERSEDES, needs_approval=no_approval, unconfirmed=unconfirmed
    )
    refuse_unconfirmed(operation)
    require_allowed(description, check_destination(backup.cluster.description, writing=False))
    clients.progress(f"Checking {backup.archive}")
    backup.archive.verify()
    name = backup.archive.manifest.name
    result = run_operation(replace(operation, goal=name))
    return result, {"backup": name, **steps.return_values(result.saved)}


def _steps(clients: Clients, description: Description, backup: StoredBackup, start: Start) -> Iterator[Step]:
    cluster = observe(clients, description, keys.WithLostSecrets(clients.kube, description, backup.secrets.all))
    changes = _replacements(cluster, backup)
    yield Step.checks(review_backup(cluster, backup.archive))
    if not start.resumed:
        rebuild = plan_rebuild(cluster, stopped=True)
        # The platform would make a lost key anew, but by then it is back.
        replaced = {change.ref for each in changes.values() for change in each}
        changes[steps.BUILD] = [change for change in rebuild.changes if change.ref not in replaced]
        yield Step("namespaces", plan=plan_namespaces(cluster, cluster.desired.stages), leased=False)
        yield Step.checks((*rebuild.findings, *(check_backup(cluster) if has_data(cluster) else ())))
    yield Step.checks(review_jobs(cluster, start))
    earlier = start.unfinished
    for step in steps.restore_steps(clients, description, backup, in_service=not earlier, earlier=earlier):
        yield replace(step, plan=Plan(tuple(changes.get(step.name, ()))))


def review_backup(cluster: Cluster, archive: Archive) -> Iterator[Finding]:
    """What stands in the way of putting this backup into this cluster."""
    description, manifest, persistent = cluster.description, archive.manifest, cluster.persistent_state
    yield from suitability(manifest, description, persistent.cluster_name, cluster.desired.backend)
    yield from slurm_suitability(manifest.slurm_tag, persistent.slurm_tag)
    # A cluster that was never created or adopted with this collection has no description in its backup.
    then, faults = read_description(archive.description())
    if not faults and then.platform == description.platform:
        yield from partition_suitability(cluster.platform.desired(then, Live()).partitions, cluster.desired.partitions)
        yield from conf_costs.review_restored(then, description)
    yield from check_stopping(cluster.clients, description)
    yield from permissions.check(cluster, (), permissions.HELPER_PODS, _PRIVATE_CONFIG)
    if manifest.encryption == "none":
        reason = f"{archive} is not encrypted, so whoever can write there could have made or changed it."
        yield unencrypted(reason, "Restore an encrypted backup.")


def review_jobs(cluster: Cluster, start: Start) -> Iterator[Finding]:
    """The running jobs that a restore would end. Queued ones are in the backup that it takes first."""
    # An unfinished restore has stopped Slurm, unless it was killed before that or has started it again.
    stopped = keeps_slurm_stopped(start.unfinished)
    if stopped or not start.resumed:
        if_unknown = None if stopped else Id.ENDS_JOBS
        yield from jobs_in_the_way(cluster, "A restore", subject=cluster.description.name, if_unknown=if_unknown)


def _replacements(cluster: Cluster, backup: StoredBackup) -> dict[str, list[Change]]:
    """What the backup replaces, by step."""
    description, manifest = cluster.description, backup.archive.manifest
    detail = f"from the backup {manifest.name}"
    action, impact = (Action.UPDATE, Impact.DESTROYS_DATA) if has_data(cluster) else (Action.CREATE, Impact.NONE)
    lost, differing = (map(Ref.of, find(cluster, backup.secrets)) for find in (keys.lost, keys.differing))
    changes = {
        steps.LOST_SECRETS: [Change(Action.CREATE, ref, impact=Impact.NONE, detail=detail) for ref in lost],
        steps.KEYS: [Change(Action.UPDATE, ref, impact=impact, detail=detail) for ref in differing],
    }
    for step, part, kind, more in _DATA:
        if part in manifest.parts:
            ref = Ref("slurm", kind, description.name, description.namespace)
            changes[step] = [Change(action, ref, impact=impact, detail=detail + more)]
    return changes
