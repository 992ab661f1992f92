"""The chart's `accounting` section: slurmdbd and its database."""

from __future__ import annotations

from ..._model.description.cluster import Description
from ..._model.objects import Object
from .. import mariadb
from . import credentials, names, scheduling


def values(description: Description) -> Object:
    database = description.database
    if database.backend in (None, "none"):
        return {"enabled": False}
    image = names.image(description, description.images.accounting, "slurmdbd")
    return {
        "enabled": True,
        "slurmdbd": {"image": image, "resources": description.control_plane.accounting.as_kubernetes()},
        "storageConfig": {
            "host": database.host or mariadb.host(description),
            "port": database.port or mariadb.PORT,
            "database": database.name,
            "username": mariadb.user(description),
            "passwordKeyRef": credentials.database_password(description).ref,
        },
        "extraConfMap": database.conf,
        "podSpec": scheduling.control_plane(description),
    }
