"""The chart's `accounting` section: slurmdbd and its database."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding
from ..._core.objects import Object
from ..._core.tree import pruned
from ..base import database_tls, mariadb
from . import credentials, names


def values(description: Description, placement: Object) -> Object:
    database = description.database
    if database.backend in (None, "none"):
        return {"enabled": False}
    image = names.image(description, description.images.accounting, "slurmdbd")
    host = database.host or mariadb.host(description)
    return {
        "enabled": True,
        "slurmdbd": {
            "image": image,
            "resources": description.control_plane.accounting.as_kubernetes(),
            **pruned({"volumeMounts": database_tls.mounts(description)}),
        },
        "storageConfig": {
            "host": database_tls.checked_host(host) if _checks_fully(description) else host,
            "port": database.port or mariadb.PORT,
            "database": database.name,
            "username": mariadb.user(description),
            "passwordKeyRef": credentials.database_password(description).ref,
        },
        "extraConfMap": database_tls.conf(description),
        "podSpec": {**placement, **pruned({"volumes": database_tls.volumes(description)})},
    }


def check(description: Description) -> Iterator[Finding]:
    yield from mariadb.check(description)
    yield from database_tls.check(description)
    if database_tls.has_ca(description) and not _checks_fully(description):
        yield database_tls.partly_checked("Use an Ubuntu image for slipway_images.accounting.")


def _checks_fully(description: Description) -> bool:
    """Whether the image has MariaDB's connector 3.3 or later: SchedMD's Ubuntu images do, Rocky Linux 9 does not."""
    return database_tls.has_ca(description) and "rocky" not in (description.images.accounting or "")
