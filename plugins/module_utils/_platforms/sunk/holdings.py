"""Where a SUNK release keeps its records and keys."""

from __future__ import annotations

from ..._model.description.cluster import Description
from ..._model.objects import Object, Ref
from ..._model.pod_spec import container_of, first_pod
from ..._model.pod_trouble import pod_selector
from ..._model.secret import SecretKeyRef
from ..._model.tree import dig
from ..._model.version import slurm_release
from .. import mariadb, owned
from ..coreweave import holdings as shared
from ..holdings import DatabaseAccess, Holdings
from ..interface import Door, Live
from . import changes, database
from .values import values

_Found = tuple[DatabaseAccess | None, list[Ref]]


def holdings(description: Description, live: Live) -> Holdings:
    wanted = values(description, 0)
    record = live.release(description.name, description.namespace)
    # Argo CD keeps no record, and runs what was last described.
    running = dict(record.values) if record else wanted
    access, passwords = _database(description, running, live)
    return Holdings(
        cluster_name=dig(wanted, "slurmConfig", "ClusterName") or wanted.get("clusterName") or description.name,
        slurm_tag=slurm_release(f":{dig(wanted, 'controller', 'image', 'tag')}") or "",
        database=access,
        keys=shared.keys(description, live),
        passwords=passwords,
        state_folder=(dig(running, "slurmConfig", "StateSaveLocation") or shared.STATE_FOLDER).rstrip("/"),
        host_key_volume=shared.HOST_KEY_VOLUME,
        values=running,
    )


def _database(description: Description, running: Object, live: Live) -> _Found:
    if not (installed := changes.installed(description, live)):
        return None, []
    major = (installed.version or description.version).major
    connection = database.connection_of(running, major)
    name = connection.get("storageLoc") or shared.DATABASE
    if installed.backend in ("moco", "cwdb"):
        return shared.moco(description, live, name)
    if installed.backend == "bitnami":
        return _bitnami(description, live)
    if installed.backend not in ("mariadb", "external") or not connection.get("existingSecret"):
        return None, []
    host, bundled = connection["storageHost"], installed.backend == "mariadb"
    access = DatabaseAccess(
        host,
        int(connection.get("storagePort") or dig(running, "accounting", "config", "StoragePort") or mariadb.PORT),
        name,
        connection.get("storageUser") or "slurm",
        SecretKeyRef(connection["existingSecret"], "db-password"),
        Door(f"app.kubernetes.io/name=mariadb,app.kubernetes.io/instance={host}", "mariadb") if bundled else None,
    )
    secrets = [access.password.name, *([mariadb.secret_name(description)] if bundled else [])]
    return access, [owned.secret_ref(description, each) for each in secrets]


def _bitnami(description: Description, live: Live) -> _Found:
    name = f"{description.name}-mysql"
    if not (server := live.get(Ref("apps/v1", "StatefulSet", name, description.namespace))):
        return None, []
    container = container_of(first_pod(server), "mysql")
    given = {each["name"]: each.get("value") for each in container.get("env", ())}
    access = DatabaseAccess(
        name,
        mariadb.PORT,
        given.get("MYSQL_DATABASE") or shared.DATABASE,
        given.get("MYSQL_USER") or "slurm",
        SecretKeyRef(name, "mysql-password"),
        Door(pod_selector(server), container["name"]),
    )
    return access, [owned.secret_ref(description, name)]
