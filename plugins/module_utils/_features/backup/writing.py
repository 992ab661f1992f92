"""Takes a backup of a cluster, which may go on running."""

import json
from contextlib import nullcontext

from ..._cluster import last_applied
from ..._cluster.context import Cluster, observe
from ..._cluster.data.database import open_database
from ..._cluster.data.flush import await_all_saved, await_records
from ..._cluster.data.job_queue import JobQueue
from ..._cluster.data.job_records import JobRecords
from ..._cluster.data.volumes import StateFolder, host_key_volume, newest_slurm, open_state
from ..._cluster.pods import running_pod
from ..._cluster.preflight import permissions
from ..._config.description.cluster import DESCRIPTION, RUN_SETTINGS
from ..._config.description.storage import WITHOUT_DATABASE
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact
from ..._engine.gate import require_allowed
from ..._platforms.base.interface import Daemon
from . import archive, keys
from . import format as form
from .destination import check_destination, master_key_of, store_of, unencrypted
from .format import Manifest
from .gaps import gaps
from .names import reserved


def check_backup(cluster: Cluster) -> list[Finding]:
    """What stands in the way of `back_up`. It writes nothing."""
    findings = check_destination(cluster.description)
    if master_key_of(cluster.description.backup).kind == "none":
        reason = "A backup holds the cluster's keys and passwords, and this one would not be encrypted."
        findings.append(unencrypted(reason, "Set slipway_backup.key or slipway_backup.passphrase."))
    return findings


def review_backup_and_gaps(cluster: Cluster) -> list[Finding]:
    """What stands in the way of a backup, and what it would lack."""
    return [*check_backup(cluster), *gaps(cluster)]


def backup_permissions(cluster: Cluster) -> permissions.Needs:
    """The permissions for a backup. A helper pod reads an external database, or the state of a stopped slurmctld."""
    database = cluster.persistent_state.database
    controller = running_pod(cluster.clients, cluster.description, cluster.desired.exec_targets[Daemon.CONTROLLER])
    helpers = permissions.HELPER_PODS if (database and not database.exec_target) or not controller else ()
    return (*permissions.LEASES, *permissions.SLURM, ("", "persistentvolumeclaims", ("get",)), *helpers)


def backup_change(cluster: Cluster, name: str, action: Action = Action.CREATE) -> Change:
    return Change(action, Ref("slipway", "Backup", name, cluster.description.namespace), impact=Impact.NONE)


def back_up(cluster: Cluster, reason: str) -> str:
    """Takes a backup, under the cluster's Lease, and returns its name, which ends in `reason`."""
    require_allowed(cluster.description, check_backup(cluster))
    return write_backup(cluster, reason).name


def write_backup(cluster: Cluster, reason: str) -> Manifest:
    clients, store = cluster.clients, store_of(cluster.description)
    cluster = observe(clients, cluster.description)
    with reserved(store, reason, clients.clock) as name:
        clients.progress(f"Backing up {cluster.description.name} to {store}/{name}")
        draft = archive.ArchiveWriter(store, name, master_key_of(cluster.description.backup), clients.progress)
        try:
            return draft.finish(_fill(draft, cluster, may_be_empty=reason == form.BEFORE_RESTORE))
        except BaseException:
            draft.discard()
            raise


def _fill(draft: archive.ArchiveWriter, cluster: Cluster, may_be_empty: bool) -> Manifest:
    """Adds each part. The state is one that slurmctld saves for it, and the dump has every record up to then."""
    clients, description, persistent = cluster.clients, cluster.description, cluster.persistent_state
    backend = cluster.installed.backend if cluster.installed else cluster.desired.backend
    if not persistent.database and backend not in WITHOUT_DATABASE:
        raise _no_records("slipway_database", f"The server of the backend '{backend}' cannot be found.")
    opened = open_database(clients, description, persistent.database) if persistent.database else nullcontext()
    with open_state(cluster, persistent) as state, opened as database:
        began, cluster_name = state.clock(), state.cluster_name()
        if not cluster_name and not may_be_empty:
            fix = "Run again once slurmctld has started."
            raise Failure(blocker(Id.STATE_NOT_FOUND, str(state.shell), f"{state.folder} holds no state.", fix))
        tables = database.tables() if database else []
        if database and not tables and not may_be_empty:
            raise _no_records(str(database), "It has no tables that slurmdbd's login can see.")
        draft.add(form.CONTENTS, [_contents(cluster)])
        if volume := host_key_volume(cluster, persistent):
            draft.add(form.HOST_KEYS, volume.pack())
        _add_state(draft, cluster, state, began, JobRecords.of(database, cluster_name))
        header = state.header()
        manifest = Manifest(
            name="",
            cluster=description.name,
            namespace=description.namespace,
            origin=state.origin,
            platform=description.platform,
            version=str((cluster.installed and cluster.installed.version) or description.version),
            cluster_name=cluster_name or persistent.cluster_name,
            slurm=state.slurm(),
            slurm_tag=newest_slurm(cluster, state),
            backend=backend,
            database_server=database.server() if database else "",
            encryption="",
            parts={},
            next_job_id=header.next_job_id if header else 0,
        )
        if database:
            draft.add(form.DATABASE, database.dump() if tables else ())
        return manifest


def _add_state(
    draft: archive.ArchiveWriter, cluster: Cluster, state: StateFolder, began: int, records: JobRecords | None
) -> None:
    """Adds the state. A stopped slurmctld has its unsent records in dbd.messages, and one that runs in memory."""
    if state.in_use:
        await_all_saved(cluster, state, began)
    if not state.in_use or not records:
        draft.add(form.STATE, state.pack())
        return
    # The file is from its last stop. Sent again, those messages would overwrite newer records.
    draft.add(form.STATE, state.pack(without="dbd.messages"))
    await_records(cluster, JobQueue(state.shell), records)


def _no_records(path: str, reason: str) -> Failure:
    return Failure(blocker(Id.DATABASE_NOT_FOUND, path, reason, "Check that slurmdbd and its database run."))


def _contents(cluster: Cluster) -> bytes:
    applied = last_applied.last_applied(cluster.description, cluster.live)
    described = DESCRIPTION.dump(applied) if applied else {}
    secrets = keys.read_secrets(cluster)
    contents = {
        "keys": secrets.keys,
        "passwords": secrets.passwords,
        "values": cluster.persistent_state.values,
        "description": {key: value for key, value in described.items() if key not in RUN_SETTINGS},
    }
    return json.dumps(contents, indent=2).encode()
