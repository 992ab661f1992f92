"""Where a Slinky cluster keeps its records and keys, as its custom resources say."""

from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.tree import dig
from ..._core.version import slurm_release
from ..._kubernetes.secret import SecretKeyRef
from ..base import database_tls, mariadb, owned
from ..base.interface import Live
from ..base.persistent_state import STATE_ROOT, DatabaseAccess, DatabaseLocation, PersistentState
from . import credentials, names, workloads
from .values import values


def persistent_state(description: Description, live: Live) -> PersistentState:
    wanted = values(description)
    image = wanted["controller"]["slurmctld"]["image"]
    controller = live.get(names.ref(description, "Controller"))
    release = live.release(description.release_name, description.namespace)
    running = dig(controller, "spec", "clusterName") or f"{description.namespace}_{description.name}"
    database = _database(description, live)
    keys = [dig(controller, "spec", key, "name") for key in ("slurmKeyRef", "jwtKeyRef", "jwtHs256KeyRef")]
    keys += [
        f"{each['metadata']['name']}-ssh-host-keys"
        for kind in ("LoginSet", "NodeSet")
        for each in live.find(names.API, kind, description.namespace)
        if dig(each, "spec", "controllerRef", "name") == description.name
    ]
    return PersistentState(
        cluster_name=wanted["clusterName"],
        slurm_tag=slurm_release(f"{image.get('repository')}:{image.get('tag')}") or "",
        database=database,
        keys=[owned.secret_ref(description, name) for name in keys if name],
        passwords=[owned.secret_ref(description, database.password.name)] if database else [],
        state_folder=f"{STATE_ROOT}/{running}",
        values=release.values if release else {},
        token_trigger=names.ref(description, "RestApi"),
        jwt=SecretKeyRef(jwt["name"], jwt["key"]) if (jwt := dig(controller, "spec", "jwtKeyRef")) else None,
    )


def database_location(description: Description, live: Live) -> DatabaseLocation:
    if description.database.backend == "mariadb":
        location = mariadb.location(description)
    elif description.database.backend == "external":
        password = credentials.database_password(description)
        location = mariadb.external_location(description, SecretKeyRef(password.name, password.key))
    else:
        return DatabaseLocation()
    return replace(location, passed_on=[workloads.accounting_passed_on(description, values(description))])


def _database(description: Description, live: Live) -> DatabaseAccess | None:
    storage = dig(live.get(names.ref(description, "Accounting")), "spec", "storageConfig")
    if not dig(storage, "host"):
        return None
    bundled = storage["host"] == mariadb.host(description)
    return DatabaseAccess(
        host=database_tls.host_of(storage["host"]),
        port=storage.get("port") or mariadb.PORT,
        name=storage.get("database") or "slurm_acct_db",
        user=storage.get("username") or "slurm",
        password=SecretKeyRef(storage["passwordKeyRef"]["name"], storage["passwordKeyRef"]["key"]),
        exec_target=mariadb.exec_target(storage["host"]) if bundled else None,
    )
