"""The databases that the records have moved away from, by which a move back knows them for the cluster's own.

They are the key `left.json` of the Secret `NAME-slipway-left`: `{"format": 1, "left": {"HOST:PORT/NAME": DIGEST}}`.
"""

from __future__ import annotations

import base64
import json

from ...._cluster.clients import Clients
from ...._config.description.cluster import Description
from ...._core.findings import Failure, Id, blocker
from ...._core.objects import Ref
from ...._core.tree import dig
from ...._platforms.base import owned
from ...._platforms.base.persistent_state import DatabaseAccess

FORMAT = 1
_KEY = "left.json"


def place(access: DatabaseAccess) -> str:
    return f"{access.host}:{access.port}/{access.name}"


def digests(clients: Clients, description: Description) -> dict[str, str]:
    if not (secret := clients.kube.get(_ref(description))):
        return {}
    try:
        stored = json.loads(base64.b64decode(dig(secret, "data", _KEY, default="")))
        if stored["format"] == FORMAT:
            return dict(stored["left"])
    except (ValueError, KeyError, TypeError):
        pass
    fix = "Use the release of slipway.slurm that wrote it, or delete this Secret."
    raise Failure(blocker(Id.RECORD_UNREADABLE, str(_ref(description)), f"It is not in format {FORMAT}.", fix))


def note_move(clients: Clients, description: Description, source: str, target: str, digest: str) -> None:
    left = {where: each for where, each in digests(clients, description).items() if where != target}
    text = json.dumps({"format": FORMAT, "left": {**left, source: digest}})
    data = {_KEY: base64.b64encode(text.encode()).decode()}
    clients.kube.apply(owned.manifest(description, "v1", "Secret", _ref(description).name, data=data), force=True)


def _ref(description: Description) -> Ref:
    return owned.secret_ref(description, f"{description.name}-slipway-left")
