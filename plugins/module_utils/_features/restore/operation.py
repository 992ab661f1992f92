"""Restores a backup: every check first, and then the steps."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..._clients.slurm import SlurmError
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons.stopping import check_stopping
from ..._cluster.data.volumes import state_origin
from ..._cluster.journal import JournalEntry, unfinished
from ..._cluster.planning import conf_costs
from ..._cluster.preflight import permissions
from ..._config.description.cluster import Description
from ..._config.description.reading import read_description
from ..._core.findings import Finding, Id, blockers, hazard
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._engine.unported import journaled, obstacles, settled
from ..._platforms.base.interface import Live
from ..backup import format as form
from ..backup import keys
from ..backup.archive import Archive, open_archive
from ..backup.destination import check_destination, lock_of, store_of, unencrypted
from ..backup.format import Manifest
from ..backup.names import LATEST, find
from ..backup.take import check_backup
from .rebuild import plan_rebuild
from .steps import OPERATION, Steps, has_data, may_hold
from .suitability import partition_suitability, slurm_suitability, suitability

# A restore is the way back from each of these.
_SUPERSEDES = (OPERATION, "upgrade", "migrate")
_JOBS_SHOWN = 5
_PRIVATE_CONFIG: permissions.Needs = (("", "configmaps", ("get", "create", "patch", "delete")),)


@dataclass(frozen=True)
class Restored:
    """`saved` names the backup of what was replaced, if there was anything."""

    plan: Plan
    manifest: Manifest | None = None
    saved: str = ""
    next_job_id: int = 0
    jobs: Mapping[str, list[str]] = field(default_factory=dict)


def restore(clients: Clients, description: Description, wanted: str, refusals: Iterable[Finding] = ()) -> Restored:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    cluster = observe(clients, description)
    first = settled(description, Plan(findings=(*refusals, *check_destination(cluster.description, writing=False))))
    if blockers(first.findings):
        return Restored(first)
    store = store_of(cluster.description)
    chosen = find(store, wanted, state_origin(cluster) if wanted == LATEST else "")
    archive = open_archive(store, chosen, lock_of(cluster.description.backup), clients.progress)
    manifest = archive.manifest
    clients.progress(f"Checking {archive}")
    archive.verify()
    saved = keys.Secrets(*archive.secrets())
    secrets = keys.moved(clients, saved, manifest.namespace, description.namespace)

    cluster = observe(clients, description, keys.AsRestored(clients.kube, description, secrets))
    entry = unfinished(clients, description)
    plan, namespaces = Plan(_replacements(cluster, archive, secrets), tuple(_checks(cluster, archive))), Plan()
    if not entry or (entry.operation, entry.goal) != (OPERATION, manifest.name):
        rebuild = plan_rebuild(cluster, held=True)
        namespaces = rebuild.namespaces
        stakes = Plan(
            findings=(*_jobs(cluster, may_hold(entry)), *(check_backup(cluster) if has_data(cluster) else ()))
        )
        plan = _once_each(Plan.of([namespaces, plan, rebuild.work, stakes]))
    else:
        plan = Plan.of([plan, Plan(findings=tuple(_jobs_since(cluster, entry)))])
    plan = settled(description, plan)
    if clients.check_mode or blockers(plan.findings):
        return Restored(plan, manifest)
    namespaces.apply()
    with journaled(clients, description, OPERATION, manifest.name, _SUPERSEDES) as journal:
        steps = Steps(clients, description, journal, archive, secrets)
        done = steps.run(over_another=bool(entry), earlier=entry)
    return Restored(settled(description, Plan.of([plan, done.plan])), manifest, done.saved, done.next_job_id, done.jobs)


def _checks(cluster: Cluster, archive: Archive) -> Iterator[Finding]:
    clients, description, manifest = cluster.clients, cluster.description, archive.manifest
    persistent = cluster.platform.persistent_state(description, cluster.live)
    yield from obstacles(clients, description, OPERATION, manifest.name, _SUPERSEDES)
    yield from suitability(manifest, description, persistent.cluster_name, cluster.desired.backend)
    yield from slurm_suitability(manifest.slurm_tag, persistent.slurm_tag)
    yield from partition_suitability(_partitions_then(cluster, archive), cluster.desired.partitions)
    then, faults = read_description(archive.description())
    if not faults and then.platform == description.platform:
        yield from conf_costs.review_restored(then, description)
    yield from check_stopping(clients, description)
    yield from permissions.check(cluster, (), permissions.HELPER_PODS, _PRIVATE_CONFIG)
    if manifest.encryption == "none":
        reason = f"{archive} is not encrypted, so whoever can write there could have made or changed it."
        yield unencrypted(reason, "Restore an encrypted backup.")


def _partitions_then(cluster: Cluster, archive: Archive) -> Collection[str]:
    """None are known of a cluster that was never created or adopted with this collection."""
    then, faults = read_description(archive.description())
    return (
        ()
        if faults or then.platform != cluster.description.platform
        else cluster.platform.desired(then, Live()).partitions
    )


def _jobs_since(cluster: Cluster, entry: JournalEntry) -> Iterator[Finding]:
    """A run that died before its hold was placed has left Slurm at work. After that, silence is the hold's doing."""
    if may_hold(entry):
        yield from _jobs(cluster, may_be_held=True)


def _jobs(cluster: Cluster, may_be_held: bool) -> Iterator[Finding]:
    """Queued jobs are in the backup that the restore takes first. Running ones cannot be."""
    if not cluster.installed or not any(cluster.worker_pods(group) for group in cluster.installed.workers):
        return
    try:
        running = [job for job in cluster.slurm.jobs() if job.holds_nodes]
        reason = f"A restore ends the {len(running)} jobs that run: {', '.join(map(str, running[:_JOBS_SHOWN]))}."
        if not running:
            return
    except SlurmError as error:
        if may_be_held:
            return
        reason = f"A restore ends every job that runs, and Slurm cannot say if any does: {error.why}."
    fix = "Run the drain playbook first."
    yield hazard(Id.ENDS_JOBS, "slipway_nodes", reason, fix, subject=cluster.description.name)


def _replacements(cluster: Cluster, archive: Archive, secrets: keys.Secrets) -> tuple[Change, ...]:
    description, detail = cluster.description, f"from the backup {archive.manifest.name}"
    action, impact = (Action.UPDATE, Impact.DESTROYS_DATA) if has_data(cluster) else (Action.CREATE, Impact.NONE)
    kinds = {form.STATE: "SlurmState", form.DATABASE: "AccountingDatabase", form.HOST_KEYS: "SSHHostKeys"}
    held = (kind for part, kind in kinds.items() if part in archive.manifest.parts)
    details = {"SlurmState": f"{detail}; its queued jobs are held, and its running ones requeued or ended"}
    data = (Ref("slurm", kind, description.name, description.namespace) for kind in held)
    return (
        *(
            Change(Action.CREATE, Ref.of(each), impact=Impact.NONE, detail=detail)
            for each in keys.lost(cluster, secrets)
        ),
        *(
            Change(Action.UPDATE, Ref.of(each), impact=impact, detail=detail)
            for each in keys.differing(cluster, secrets)
        ),
        *(Change(action, ref, impact=impact, detail=details.get(ref.kind, detail)) for ref in data),
    )


def _once_each(plan: Plan) -> Plan:
    """The platform would make a lost key anew, but by then it is back."""
    first: dict[Ref, Change] = {}
    for change in plan.changes:
        first.setdefault(change.ref, change)
    return replace(plan, changes=tuple(first.values()))
