"""The accounting backends, in each version's spelling."""

from collections.abc import Iterator
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard
from ..._core.objects import Object
from ..._core.tree import dig, merge, pruned
from ..._core.version import image_values
from ..._kubernetes.placement import affinity
from ..._kubernetes.secret import SecretKeyRef
from ..base import database_tls, mariadb, owned
from ..base.interface import Part, Stage
from ..base.owned import SecretSource
from . import names, scheduling
from .credentials import source

BACKENDS = {
    6: ("bitnami", "mariadb", "external", "slurmdbd", "none"),
    7: ("moco", "bitnami", "mariadb", "external", "slurmdbd", "none"),
    8: ("moco", "cwdb", "mariadb", "external"),
}
"""By major release, with its default first."""
KEY = "db-password"
_SLURMDBD_PORT = 6819


def backends(description: Description) -> tuple[str, ...]:
    return BACKENDS.get(description.version.major, BACKENDS[names.NEWEST_MAJOR])


def backend(description: Description) -> str:
    return description.database.backend or backends(description)[0]


def storage_class(description: Description) -> str | None:
    return description.database.storage_class or description.storage.storage_class


def password(description: Description) -> SecretSource | None:
    """The Secret with the database's password. MOCO, CWDB and Bitnami make their own, which the charts find."""
    database, name = description.database, f"{description.name}-database"
    if backend(description) == "external":
        return source(description, "database", KEY, database.password, database.password_secret, "password")
    if backend(description) == "mariadb":
        copy = {KEY: SecretKeyRef(mariadb.secret_name(description), mariadb.PASSWORD_KEY)}
        return SecretSource(name, KEY, replace(owned.secret(description, name, {}), copy=copy))
    return None


def stages(description: Description) -> Iterator[Stage]:
    if backend(description) == "mariadb":
        yield mariadb.stage(description)
    own = [secret.spec] if (secret := password(description)) and secret.spec else []
    if secrets := [*own, *(() if names.is_8(description) else database_tls.secrets(description))]:
        yield Stage(Part.DATABASE, secrets)


def check(description: Description) -> Iterator[Finding]:
    yield from mariadb.check(description)
    yield from database_tls.check(description)
    if not database_tls.has_ca(description):
        return
    if names.is_8(description) and not database_tls.names_own_ca(description.database.conf):
        reason = "SUNK 8.x mounts no file into slurmdbd's pod, so slurmdbd would not check the database's certificate."
        fix = (
            "Use an image that has the CA, and name its file in slipway_database.conf: StorageParameters: SSL_CA=FILE."
        )
        yield hazard(Id.DATABASE_UNVERIFIED, "slipway_database.conf", reason, fix)
    else:
        yield database_tls.partly_checked("Keep the database on a network that you trust.")


def values(description: Description) -> Object:
    own = _values_8(description) if names.is_8(description) else _values_7(description)
    return merge({"accounting": _slurmdbd(description)}, own)


def _slurmdbd(description: Description) -> Object:
    if names.is_8(description):
        return {"config": description.database.conf}
    ca = {"volumes": database_tls.volumes(description), "volumeMounts": database_tls.mounts(description)}
    return {"config": database_tls.conf(description), **pruned(ca)}


def _connection(description: Description) -> Object:
    database = description.database
    if not (secret := password(description)):
        return {"storageLoc": database.name}
    return {
        "storageHost": database.host or mariadb.host(description),
        "storageUser": mariadb.user(description),
        "storageLoc": database.name,
        "existingSecret": secret.name,
    }


def _mysql_cluster(description: Description) -> Object:
    database, image = description.database, description.images.database
    return {
        "replicas": database.replicas or 1,
        "image": image_values(image) if image else None,
        "persistence": {"size": database.size, "storageClassName": storage_class(description)},
        "resources": database.resources.as_kubernetes(),
    }


def _values_8(description: Description) -> Object:
    managed = backend(description) in ("moco", "cwdb")
    settings = {
        # Left out, it would be cwdb.
        "backend": backend(description) if managed else "external",
        "storagePort": description.database.port or mariadb.PORT,
        **_connection(description),
    }
    server = _mysql_cluster(description) if managed else None
    return {"accounting": {"database": settings}, "database": {"mysqlCluster": server}}


def _values_7(description: Description) -> Object:
    """The values before 8.0. Every switch is written out, since their defaults differ between 6.x and 7.x."""
    database, chosen = description.database, backend(description)
    external = chosen in ("external", "mariadb")
    switches = {
        "accounting": {
            "enabled": chosen != "none",
            "external": {"enabled": chosen == "slurmdbd"},
            "externalDB": {"enabled": external},
        },
        "moco": {"enabled": chosen == "moco", "migration": {"enabled": False}},
        "mysql": {"enabled": chosen == "bitnami"},
    }
    own: Object = {}
    if external:
        port = {"StoragePort": database.port or mariadb.PORT}
        own["accounting"] = {"externalDB": _connection(description), "useExistingSecret": True, "config": port}
    elif chosen == "slurmdbd":
        remote = {"host": database.host, "port": database.port or _SLURMDBD_PORT, "user": database.user}
        own["accounting"] = {"external": remote}
    elif chosen == "moco":
        placed = {"affinity": affinity(description.control_plane.node_selector)}
        own["moco"] = {"mysqlCluster": {**_mysql_cluster(description), **placed, "auth": _connection(description)}}
    elif chosen == "bitnami":
        own["mysql"] = _bitnami(description)
    return merge(switches, own)


def _bitnami(description: Description) -> Object:
    database, plane = description.database, description.control_plane
    primary = {
        "resources": database.resources.as_kubernetes(),
        "persistence": {"size": database.size, "storageClass": storage_class(description)},
        "affinity": affinity(plane.node_selector),
        "tolerations": scheduling.tolerating(description, plane.tolerations),
    }
    return {"primary": primary, "metrics": {"enabled": description.monitoring.mysql_exporter}}


def connection_of(values: Object, major: int) -> Object:
    """The storage* settings of the backend that a release's values select."""
    if major >= 8:
        return dict(dig(values, "accounting", "database", default={}))
    if dig(values, "accounting", "externalDB", "enabled"):
        return dict(values["accounting"]["externalDB"])
    if dig(values, "accounting", "external", "enabled"):
        return {"storageHost": dig(values, "accounting", "external", "host")}
    return dict(dig(values, "moco", "mysqlCluster", "auth", default={}))


def backend_of(description: Description, values: Object, major: int) -> str:
    """Where a release with these values keeps its records. In the middle of a migration, that is still Bitnami."""
    if major >= 8:
        chosen = dig(values, "accounting", "database", "backend", default="moco") or "cwdb"
    else:
        switches = {
            "slurmdbd": dig(values, "accounting", "external", "enabled"),
            "none": not dig(values, "accounting", "enabled", default=True),
            "external": dig(values, "accounting", "externalDB", "enabled"),
            "bitnami": dig(values, "mysql", "enabled", default=major < 7),
        }
        chosen = next((name for name, on in switches.items() if on), "moco")
    bundled = connection_of(values, major).get("storageHost") == mariadb.host(description)
    return "mariadb" if chosen == "external" and bundled else str(chosen)
