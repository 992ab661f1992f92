"""Takes a cluster's baseline, and keeps it for as long as the journal lasts.

It may outgrow one Secret, so it is cut into the key `census` of the Secrets `NAME-slipway-census-N`.
"""

import base64
import re
from collections.abc import Iterable

from ...._cluster.clients import Clients
from ...._cluster.context import Cluster
from ...._cluster.data.database import open_database
from ...._cluster.journal import JOURNAL
from ...._cluster.stored import UnreadableDocument
from ...._config.description.cluster import Description
from ...._core.findings import Failure, Id, blocker
from ...._core.objects import Ref, secret_bytes
from ...._core.tree import digest
from ...._platforms.base import owned
from ...accounts import sacctmgr
from ...identity.lookup import controller_pod
from . import baseline_rules as rules
from .baseline_rules import BASELINE, Baseline

_PIECE = 900_000
_JOB = "JobID:|,UserName:|,UserID:|,Partition:|,Account:|,QOS:|,ArrayTaskID:|,Name:"
# A new Slurm release converts the tables, so only the columns that every release has can be compared.
_COMMON = "job_db_inx, time_start, time_end, state, exit_code"
_COLUMNS = {
    "job": f"{_COMMON}, id_job, id_user, id_group, id_assoc, job_name, time_submit",
    "step": f"{_COMMON}, id_step",
}


def of_slurm(cluster: Cluster) -> Baseline:
    rows = [line.split("|", 2) for line in cluster.slurm.read(str, "squeue", "-ah", f"--Format={_JOB}").splitlines()]
    if not (next_job := cluster.slurm.config().get("next_job_id", "")).isdecimal():
        raise Failure(blocker(Id.SLURM_SILENT, "scontrol show config", "It has no NEXT_JOB_ID.", "Run again."))
    accounts = sacctmgr.read(cluster.slurm)
    state = accounts.state
    associations = {}
    for key, settings in state.associations.items():
        of_user = (state.default_accounts.get(key.user), state.admin_levels.get(key.user))
        associations[str(key)] = digest([settings, state.parents.get(key.account), *of_user])
    return {
        rules.JOBS: {row[0]: digest(row[2]) for row in rows if len(row) == 3},
        rules.NEXT_JOB: {rules.NEXT_JOB: next_job},
        rules.ASSOCIATIONS: associations if accounts.accounting else {},
        rules.QOS: {name: digest(settings) for name, settings in state.qos.items() if accounts.accounting},
    }


def of_users(cluster: Cluster, names: Iterable[str] | None = None) -> Baseline:
    """The users' IDs as slurmctld resolves them. By default: of those with jobs, associations or a login group."""
    if not (pod := controller_pod(cluster)):
        raise Failure(blocker(Id.SLURM_SILENT, "slipway_name", "slurmctld's pod is not ready.", "Run again."))
    if names is None:
        accounts = sacctmgr.read(cluster.slurm)
        known = {*accounts.state.default_accounts, *(job.user for job in cluster.slurm.jobs())}
        users = pod.directory(cluster.desired.access.login_groups, known).users
        return {rules.USERS: {user.name: f"{user.uid}:{user.gid}" for user in users}}
    return {rules.USERS: {user.name: f"{user.uid}:{user.gid}" for user in pod.users(set(names))}}


def of_records(cluster: Cluster) -> Baseline:
    """The count and checksum of each table of jobs or steps. It is exact only while slurmctld is stopped."""
    if not (access := cluster.persistent_state.database):
        return {rules.RECORDS: {}}
    with open_database(cluster.clients, cluster.description, access) as database:
        found = {}
        for table in database.tables():
            if kind := re.fullmatch(r".+_(job|step)_table", table):
                total = f"COALESCE(SUM(CRC32(CONCAT_WS('|', {_COLUMNS[kind[1]]}))), 0)"
                count, checksum = database.query(f"SELECT COUNT(*), {total} FROM {database.table(table)};")[0]
                found[table] = f"{count} rows with the sum {checksum}"
    return {rules.RECORDS: found}


def _ref(description: Description, index: int) -> Ref:
    return owned.secret_ref(description, f"{BASELINE.ref(description).name}-{index}")


def store(clients: Clients, description: Description, baseline: Baseline) -> int:
    """Stores the baseline in Secrets that the journal owns, and returns their number."""
    data = rules.encode(baseline)
    journal = clients.kube.get(JOURNAL.ref(description)) or {}
    owner = {"apiVersion": "v1", "kind": "Secret", **{key: journal["metadata"][key] for key in ("name", "uid")}}
    pieces = [data[start : start + _PIECE] for start in range(0, len(data), _PIECE)]
    for index, piece in enumerate(pieces):
        entries = {BASELINE.key: base64.b64encode(piece).decode()}
        secret = owned.manifest(description, "v1", "Secret", _ref(description, index).name, data=entries)
        secret["metadata"]["ownerReferences"] = [owner]
        clients.kube.apply(secret, force=True)
    return len(pieces)


def stored(clients: Clients, description: Description, pieces: int) -> Baseline:
    secrets = (clients.kube.get(_ref(description, index)) for index in range(pieces))
    try:
        return rules.decode(b"".join(secret_bytes(each, BASELINE.key) for each in secrets))
    except UnreadableDocument as error:
        raise BASELINE.failure(_ref(description, 0), error) from None
