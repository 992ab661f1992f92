"""Takes a backup of a cluster, which may go on running."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ..._clients.job_queue import JobQueue
from ..._clients.job_records import JobRecords
from ..._model import backup as form
from ..._model.backup import Manifest
from ..._model.description.cluster import DESCRIPTION, RUN_SETTINGS, Description
from ..._model.findings import Failure, Finding, blocker, blockers, note
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._platforms.holdings import Holdings
from ..._platforms.interface import Daemon
from ..cluster import record
from ..cluster.argocd import Delivered
from ..cluster.converge import settled
from ..cluster.describe import accept
from ..cluster.journal import cluster_lease, unfinished
from ..cluster.pods import running_pod
from ..cluster.survey import Survey, cluster_missing, survey
from ..cluster.tools import Tools
from ..database import open_database
from ..preflight import permissions
from ..upgrade import gates
from . import archive, keys
from .destination import check_destination, lock_of, store_of, unencrypted
from .gaps import gaps, lost_keys
from .moment import await_all_saved, await_records
from .names import reserved
from .volumes import State, host_key_volume, newest_slurm, open_state


@dataclass(frozen=True)
class Taken:
    plan: Plan
    manifest: Manifest | None = None
    location: str = ""


def check_backup(seen: Survey) -> list[Finding]:
    """What stands in the way of `back_up`, not settled. It writes nothing."""
    findings = check_destination(seen.description)
    if lock_of(seen.description.backup).kind == "none":
        reason = "A backup holds the cluster's keys and passwords, and this one would not be encrypted."
        findings.append(unencrypted(reason, "Set slipway_backup.key or slipway_backup.passphrase."))
    return findings


def foresee_backup(seen: Survey) -> list[Finding]:
    """For a plan: what stands in the way of a backup, and what it would lack."""
    return [*check_backup(seen), *gaps(seen)]


def backup_needs(seen: Survey) -> permissions.Needs:
    """A helper pod reads a database that has no pod here, and the state while slurmctld is down."""
    database = seen.platform.holdings(seen.description, seen.live).database
    controller = running_pod(seen.tools, seen.description, seen.desired.doors[Daemon.CONTROLLER])
    helpers = permissions.HELPER_PODS if (database and not database.door) or not controller else ()
    return (*permissions.LEASES, *permissions.SLURM, ("", "persistentvolumeclaims", ("get",)), *helpers)


def back_up(seen: Survey, reason: str) -> str:
    """The name of a new backup that has been read back. Hold the cluster's Lease. `reason` ends the name."""
    accept(seen.description, check_backup(seen))
    return write_backup(seen, reason).name


def backup(tools: Tools, description: Description) -> Taken:
    """What the playbook does: one backup, then retention."""
    seen = survey(tools, description, Delivered(tools.kube, description))
    refused = permissions.lacking(tools.kube, permissions.within(seen, backup_needs(seen)))
    checked = settled(description, Plan(findings=(*foresee_backup(seen), *_readiness(seen), *refused)))
    if blockers(checked.findings):
        return Taken(checked)
    if tools.check_mode:
        name = form.backup_name(datetime.now(UTC), "backup")
        return Taken(replace(checked, changes=(_change(seen, Action.CREATE, name),)))
    with cluster_lease(tools, description):
        accept(description, _readiness(seen))
        manifest, store = write_backup(seen, "backup"), store_of(seen.description)
        # An older backup may have the only copy of a lost key, or be an unfinished operation's way back.
        spared = lost_keys(seen) or unfinished(tools, description)
        removed = archive.prune(store, manifest, None if spared else description.backup.keep)
    changes = (_change(seen, Action.CREATE, manifest.name), *(_change(seen, Action.DELETE, name) for name in removed))
    return Taken(replace(checked, changes=changes), manifest, f"{store}/{manifest.name}")


def _readiness(seen: Survey) -> Iterator[Finding]:
    description = seen.description
    entry = unfinished(seen.tools, description)
    if entry and entry.operation == "restore":
        reason = "A restore has not finished, so the cluster's data may be half replaced."
        yield blocker("operation-unfinished", "slipway_name", reason, "Run the restore playbook again first.")
    elif entry and (pod := gates.starting_slurmdbd(seen)):
        reason = f"{gates.converting(pod)} A dump of that could not be restored."
        yield blocker("database-converting", str(Ref.of(pod)), reason, "Run again once slurmdbd answers.")
    elif not seen.installed:
        yield cluster_missing(description)
    elif seen.installed.backend == "slurmdbd":
        reason = "The accounting records are with a remote slurmdbd, and are not in this backup."
        yield note("accounting-elsewhere", "slipway_database.backend", reason, "Back them up where that runs.")


def _change(seen: Survey, action: Action, name: str) -> Change:
    return Change(action, Ref("slipway", "Backup", name, seen.description.namespace), impact=Impact.NONE)


def write_backup(seen: Survey, reason: str) -> Manifest:
    tools, store = seen.tools, store_of(seen.description)
    seen = survey(tools, seen.description, Delivered(tools.kube, seen.description))
    with reserved(store, reason) as name:
        tools.progress(f"Backing up {seen.description.name} to {store}/{name}")
        draft = archive.Draft(store, name, lock_of(seen.description.backup), tools.progress)
        try:
            holdings = seen.platform.holdings(seen.description, seen.live)
            return draft.finish(_fill(draft, seen, holdings, may_be_empty=reason == form.BEFORE_RESTORE))
        except BaseException:
            draft.discard()
            raise


def _fill(draft: archive.Draft, seen: Survey, holdings: Holdings, may_be_empty: bool) -> Manifest:
    """The backup's moment is a save that slurmctld makes for it. The dump has every record up to that moment."""
    tools, description = seen.tools, seen.description
    backend = seen.installed.backend if seen.installed else seen.desired.backend
    if not holdings.database and backend not in form.WITHOUT_DATABASE:
        raise _no_records("slipway_database", f"The server of the backend '{backend}' cannot be found.")
    opened = open_database(tools, description, holdings.database) if holdings.database else nullcontext()
    with open_state(seen, holdings) as state, opened as database:
        began, cluster_name = state.clock(), state.cluster_name()
        if not cluster_name and not may_be_empty:
            fix = "Run again once slurmctld has started."
            raise Failure(blocker("state-not-found", str(state.shell), f"{state.folder} holds no state.", fix))
        tables = database.tables() if database else []
        if database and not tables and not may_be_empty:
            raise _no_records(str(database), "It has no tables that slurmdbd's login can see.")
        draft.add(form.CONTENTS, [_contents(seen, holdings)])
        if volume := host_key_volume(seen, holdings):
            draft.add(form.HOST_KEYS, volume.pack())
        _add_state(draft, seen, state, began, JobRecords.of(database, cluster_name))
        header = state.header()
        manifest = Manifest(
            name="",
            cluster=description.name,
            namespace=description.namespace,
            origin=state.origin,
            platform=description.platform,
            version=str((seen.installed and seen.installed.version) or description.version),
            cluster_name=cluster_name or holdings.cluster_name,
            slurm=state.slurm(),
            slurm_tag=newest_slurm(seen, state),
            backend=backend,
            database_server=database.server() if database else "",
            encryption="",
            parts={},
            next_job_id=header.next_job_id if header else 0,
        )
        if database:
            draft.add(form.DATABASE, database.dump() if tables else ())
        return manifest


def _add_state(draft: archive.Draft, seen: Survey, state: State, began: int, records: JobRecords | None) -> None:
    """A slurmctld that has stopped has left its unsent records in dbd.messages. One that runs has them in memory."""
    if state.in_use:
        await_all_saved(seen, state, began)
    if not state.in_use or not records:
        draft.add(form.STATE, state.pack())
        return
    # The file is from its last stop. Sent again, those messages would overwrite newer records.
    draft.add(form.STATE, state.pack(without="dbd.messages"))
    await_records(seen, JobQueue(state.shell), records)


def _no_records(path: str, reason: str) -> Failure:
    return Failure(blocker("database-not-found", path, reason, "Check that slurmdbd and its database run."))


def _contents(seen: Survey, holdings: Holdings) -> bytes:
    applied = record.last_applied(seen.description, seen.live)
    described = DESCRIPTION.dump(applied) if applied else {}
    contents = {
        **vars(keys.read_secrets(seen, holdings)),
        "values": holdings.values,
        "description": {key: value for key, value in described.items() if key not in RUN_SETTINGS},
    }
    return json.dumps(contents, indent=2).encode()
