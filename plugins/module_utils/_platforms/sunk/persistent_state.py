"""Where a SUNK release keeps its records and keys."""

from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.version import slurm_release
from ..._kubernetes.pod_spec import container_of, first_pod
from ..._kubernetes.pod_trouble import pod_selector
from ..._kubernetes.secret import SecretKeyRef
from ..base import mariadb, owned
from ..base.interface import ExecTarget, Live
from ..base.persistent_state import DatabaseAccess, DatabaseLocation, DatabaseOwner, PersistentState
from ..coreweave import conditions, nodesets
from ..coreweave import persistent_state as shared
from ..coreweave.kinds import CWDB
from . import changes, database, names
from .values import cluster_name_in, values

_Found = tuple[DatabaseAccess | None, list[Ref]]


def persistent_state(description: Description, live: Live) -> PersistentState:
    wanted = values(description)
    record = live.release(description.name, description.namespace)
    # Argo CD keeps no record, and runs what was last described.
    running = dict(record.values) if record else wanted
    access, passwords = _database(description, running, live)
    return PersistentState(
        cluster_name=cluster_name_in(description, wanted),
        slurm_tag=slurm_release(f":{dig(wanted, 'controller', 'image', 'tag')}") or "",
        database=access,
        keys=shared.keys(description, live),
        passwords=passwords,
        state_folder=(dig(running, "slurmConfig", "StateSaveLocation") or shared.STATE_FOLDER).rstrip("/"),
        host_key_volume=shared.HOST_KEY_VOLUME,
        values=running,
    )


def database_location(description: Description, live: Live) -> DatabaseLocation:
    backend, settings = database.backend(description), description.database
    if backend == "mariadb":
        location = mariadb.location(description)
    elif secret := database.password(description):
        location = mariadb.external_location(description, SecretKeyRef(secret.name, secret.key))
    elif backend == "bitnami":
        location = DatabaseLocation(DatabaseOwner.RELEASE, _bitnami(description, live)[0], size=settings.size)
    elif backend in ("moco", "cwdb"):
        access, _ = shared.moco(description, live, settings.name)
        maker = DatabaseOwner.OPERATOR if names.is_8(description) else DatabaseOwner.RELEASE
        location = DatabaseLocation(maker, access, objects=_servers(description, access, live), size=settings.size)
    else:
        return DatabaseLocation()
    return replace(location, passed_on=[conditions.database_available(description)] if names.is_8(description) else [])


def _servers(description: Description, access: DatabaseAccess | None, live: Live) -> list[Ref]:
    """The MySQLCluster behind the address, and the CWDBCluster that owns it."""
    refs = []
    for cluster in nodesets.mysql_clusters(description, live):
        if access and access.host == f"moco-{Ref.of(cluster).name}-primary":
            owners = dig(cluster, "metadata", "ownerReferences", default=[])
            wrappers = (each["name"] for each in owners if each["kind"] == "CWDBCluster")
            refs += [*(Ref(CWDB, "CWDBCluster", name, description.namespace) for name in wrappers)]
            refs.append(Ref.of(cluster))
    return refs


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
        SecretKeyRef(connection["existingSecret"], database.KEY),
        mariadb.exec_target(host) if bundled else None,
    )
    secrets = [access.password.name, *([mariadb.secret_name(description)] if bundled else [])]
    return access, [owned.secret_ref(description, each) for each in secrets]


def _bitnami(description: Description, live: Live) -> _Found:
    name = f"{description.name}-mysql"
    if not (server := live.get(Ref("apps/v1", "StatefulSet", name, description.namespace))):
        return None, []
    container = container_of(first_pod(server), "mysql")
    given = {each["name"]: each.get("value") for each in container.get("env", ())}
    # The values may name a Secret of the user's.
    keys = (dig(each, "valueFrom", "secretKeyRef", default={}) for each in container.get("env", ()))
    secret = next((each["name"] for each in keys if each.get("key") == "mysql-password"), name)
    access = DatabaseAccess(
        name,
        mariadb.PORT,
        given.get("MYSQL_DATABASE") or shared.DATABASE,
        given.get("MYSQL_USER") or "slurm",
        SecretKeyRef(secret, "mysql-password"),
        ExecTarget(pod_selector(server), container["name"]),
    )
    return access, [owned.secret_ref(description, secret)]
