"""Restores a backup: every check first, and then the steps."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..._clients.slurm import SlurmError
from ..._model import backup as form
from ..._model.backup import Manifest
from ..._model.description.cluster import Description
from ..._model.description.reading import read_description
from ..._model.findings import Finding, blockers, hazard
from ..._model.journal import Entry
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.restoring import partition_suitability, slurm_suitability, suitability
from ..._platforms.interface import Live
from ..cluster import conf_costs
from ..cluster.argocd import Delivered
from ..cluster.converge import settled
from ..cluster.holds import check_holds
from ..cluster.journal import journaled, obstacles, unfinished
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..preflight import permissions
from . import keys
from .archive import Archive, open_archive
from .destination import check_destination, lock_of, store_of, unencrypted
from .names import LATEST, find
from .rebuild import plan_rebuild
from .restore_steps import OPERATION, Steps, has_data, may_hold
from .take import check_backup
from .volumes import state_origin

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


def restore(tools: Tools, description: Description, wanted: str, refusals: Iterable[Finding] = ()) -> Restored:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    seen = survey(tools, description, Delivered(tools.kube, description))
    first = settled(description, Plan(findings=(*refusals, *check_destination(seen.description, writing=False))))
    if blockers(first.findings):
        return Restored(first)
    store = store_of(seen.description)
    chosen = find(store, wanted, state_origin(seen) if wanted == LATEST else "")
    archive = open_archive(store, chosen, lock_of(seen.description.backup), tools.progress)
    manifest = archive.manifest
    tools.progress(f"Checking {archive}")
    archive.verify()
    saved = keys.Secrets(*archive.secrets())
    secrets = keys.moved(tools, saved, manifest.namespace, description.namespace)

    seen = survey(tools, description, keys.AsRestored(tools.kube, description, secrets))
    entry = unfinished(tools, description)
    plan, namespaces = Plan(_replacements(seen, archive, secrets), tuple(_checks(seen, archive))), Plan()
    if not entry or (entry.operation, entry.goal) != (OPERATION, manifest.name):
        rebuild = plan_rebuild(seen, held=True)
        namespaces = rebuild.namespaces
        stakes = Plan(findings=(*_jobs(seen, may_hold(entry)), *(check_backup(seen) if has_data(seen) else ())))
        plan = _once_each(Plan.of([namespaces, plan, rebuild.work, stakes]))
    else:
        plan = Plan.of([plan, Plan(findings=tuple(_jobs_since(seen, entry)))])
    plan = settled(description, plan)
    if tools.check_mode or blockers(plan.findings):
        return Restored(plan, manifest)
    namespaces.apply()
    with journaled(tools, description, OPERATION, manifest.name, _SUPERSEDES) as journal:
        steps = Steps(tools, description, journal, archive, secrets)
        done = steps.run(over_another=bool(entry), earlier=entry)
    return Restored(settled(description, Plan.of([plan, done.plan])), manifest, done.saved, done.next_job_id, done.jobs)


def _checks(seen: Survey, archive: Archive) -> Iterator[Finding]:
    tools, description, manifest = seen.tools, seen.description, archive.manifest
    holdings = seen.platform.holdings(description, seen.live)
    yield from obstacles(tools, description, OPERATION, manifest.name, _SUPERSEDES)
    yield from suitability(manifest, description, holdings.cluster_name, seen.desired.backend)
    yield from slurm_suitability(manifest.slurm_tag, holdings.slurm_tag)
    yield from partition_suitability(_partitions_then(seen, archive), seen.desired.partitions)
    then, faults = read_description(archive.description())
    if not faults and then.platform == description.platform:
        yield from conf_costs.review_restored(then, description)
    yield from check_holds(tools, description)
    yield from permissions.check(seen, (), permissions.HELPER_PODS, _PRIVATE_CONFIG)
    if manifest.encryption == "none":
        reason = f"{archive} is not encrypted, so whoever can write there could have made or changed it."
        yield unencrypted(reason, "Restore an encrypted backup.")


def _partitions_then(seen: Survey, archive: Archive) -> Collection[str]:
    """None are known of a cluster that was never created or adopted with this collection."""
    then, faults = read_description(archive.description())
    return (
        () if faults or then.platform != seen.description.platform else seen.platform.desired(then, Live()).partitions
    )


def _jobs_since(seen: Survey, entry: Entry) -> Iterator[Finding]:
    """A run that died before its hold was placed has left Slurm at work. After that, silence is the hold's doing."""
    if may_hold(entry):
        yield from _jobs(seen, may_be_held=True)


def _jobs(seen: Survey, may_be_held: bool) -> Iterator[Finding]:
    """Queued jobs are in the backup that the restore takes first. Running ones cannot be."""
    if not seen.installed or not any(seen.worker_pods(group) for group in seen.installed.workers):
        return
    try:
        running = [job for job in seen.slurm.jobs() if job.holds_nodes]
        reason = f"A restore ends the {len(running)} jobs that run: {', '.join(map(str, running[:_JOBS_SHOWN]))}."
        if not running:
            return
    except SlurmError as error:
        if may_be_held:
            return
        reason = f"A restore ends every job that runs, and Slurm cannot say if any does: {error.why}."
    fix = "Run the drain playbook first."
    yield hazard("ends-jobs", "slipway_nodes", reason, fix, subject=seen.description.name)


def _replacements(seen: Survey, archive: Archive, secrets: keys.Secrets) -> tuple[Change, ...]:
    description, detail = seen.description, f"from the backup {archive.manifest.name}"
    action, impact = (Action.UPDATE, Impact.DESTROYS_DATA) if has_data(seen) else (Action.CREATE, Impact.NONE)
    kinds = {form.STATE: "SlurmState", form.DATABASE: "AccountingDatabase", form.HOST_KEYS: "SSHHostKeys"}
    held = (kind for part, kind in kinds.items() if part in archive.manifest.parts)
    details = {"SlurmState": f"{detail}; its queued jobs are held, and its running ones requeued or ended"}
    data = (Ref("slurm", kind, description.name, description.namespace) for kind in held)
    return (
        *(Change(Action.CREATE, Ref.of(each), impact=Impact.NONE, detail=detail) for each in keys.lost(seen, secrets)),
        *(Change(Action.UPDATE, Ref.of(each), impact=impact, detail=detail) for each in keys.differing(seen, secrets)),
        *(Change(action, ref, impact=impact, detail=details.get(ref.kind, detail)) for ref in data),
    )


def _once_each(plan: Plan) -> Plan:
    """The platform would make a lost key anew, but by then it is back."""
    first: dict[Ref, Change] = {}
    for change in plan.changes:
        first.setdefault(change.ref, change)
    return replace(plan, changes=tuple(first.values()))
