"""The databases that the records have moved away from, by which a move back knows them for the cluster's own.

They are the key `left.json` of the Secret `NAME-slipway-left`: `{"format": 1, "left": {"HOST:PORT/NAME": DIGEST}}`.
"""

from __future__ import annotations

import base64
import json

from ..._model.description.cluster import Description
from ..._model.findings import Failure, blocker
from ..._model.objects import Ref
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.holdings import DatabaseAccess
from ..cluster.tools import Tools

FORMAT = 1
_KEY = "left.json"


def place(access: DatabaseAccess) -> str:
    return f"{access.host}:{access.port}/{access.name}"


def digests(tools: Tools, description: Description) -> dict[str, str]:
    if not (secret := tools.kube.get(_ref(description))):
        return {}
    try:
        stored = json.loads(base64.b64decode(dig(secret, "data", _KEY, default="")))
        if stored["format"] == FORMAT:
            return dict(stored["left"])
    except (ValueError, KeyError, TypeError):
        pass
    fix = "Use the release of slipway.slurm that wrote it, or delete this Secret."
    raise Failure(blocker("record-unreadable", str(_ref(description)), f"It is not in format {FORMAT}.", fix))


def note_move(tools: Tools, description: Description, source: str, target: str, digest: str) -> None:
    left = {where: each for where, each in digests(tools, description).items() if where != target}
    text = json.dumps({"format": FORMAT, "left": {**left, source: digest}})
    data = {_KEY: base64.b64encode(text.encode()).decode()}
    tools.kube.apply(owned.manifest(description, "v1", "Secret", _ref(description).name, data=data), force=True)


def _ref(description: Description) -> Ref:
    return owned.secret_ref(description, f"{description.name}-slipway-left")
