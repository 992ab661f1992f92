"""The databases that a cluster used before, each with a digest of what it held, so that a move back recognises it.

They are the key `left.json` of the Secret `NAME-slipway-left`: `{"format": 1, "left": {"HOST:PORT/NAME": DIGEST}}`.
"""

from ...._cluster.clients import Clients
from ...._cluster.stored import StoredDocument
from ...._config.description.cluster import Description
from ...._core.findings import Id
from ...._platforms.base.persistent_state import DatabaseAccess

PREVIOUS_DATABASES = StoredDocument[dict[str, str]](
    "list of previous databases",
    "slipway-left",
    "left.json",
    lambda digests: {"left": digests},
    lambda fields: dict(fields["left"]),
    "to forget them",
    Id.RECORD_UNREADABLE,
)


def place(access: DatabaseAccess) -> str:
    return f"{access.host}:{access.port}/{access.name}"


def digests(clients: Clients, description: Description) -> dict[str, str]:
    return PREVIOUS_DATABASES.read(description, clients.kube.get) or {}


def note_move(clients: Clients, description: Description, source: str, target: str, digest: str) -> None:
    others = {where: each for where, each in digests(clients, description).items() if where != target}
    clients.kube.apply(PREVIOUS_DATABASES.manifest(description, {**others, source: digest}), force=True)
