"""The description that was last applied, kept in the cluster so that a role can change its own part alone.

It is the key `record.json` of the Secret `NAME-slipway`: `{"format": 1, "description": {...}}`. The description is
spelt as in the inventory, without the prefix, and has `(hidden)` in place of each credential.
"""

from __future__ import annotations

import base64
import json
from dataclasses import replace

from .._config.description.cluster import DESCRIPTION, RUN_SETTINGS, Description
from .._config.description.reading import read_description
from .._core.findings import Failure, Id, blocker
from .._core.objects import Ref
from .._core.tree import dig
from .._kubernetes.secret import SecretSpec
from .._platforms.base import owned
from .._platforms.base.interface import Live

FORMAT = 1
_KEY = "record.json"
# Accounts can outgrow a Secret. What they mean for the cluster is in slurm_conf.
NOT_RECORDED = (*RUN_SETTINGS, "accounts", "charts")


def _name(description: Description) -> str:
    return f"{description.name}-slipway"


def ref(description: Description) -> Ref:
    return owned.secret_ref(description, _name(description))


def spec(description: Description) -> SecretSpec:
    sections = {key: value for key, value in DESCRIPTION.dump(description).items() if key not in NOT_RECORDED}
    text = json.dumps({"format": FORMAT, "description": sections}, sort_keys=True)
    return owned.secret(description, _name(description), {_KEY: text})


def last_applied(description: Description, live: Live) -> Description | None:
    """With this run's connection, charts and consents."""
    home = ref(description)
    if not (encoded := dig(live.get(home), "data", _KEY)):
        return None
    try:
        record = json.loads(base64.b64decode(encoded))
        if record["format"] != FORMAT:
            raise _unreadable(home, f"It has format {record['format']}, and this release reads format {FORMAT}.")
        recorded, faults = read_description(record["description"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _unreadable(home, "It is not a record.") from None
    if faults:
        raise _unreadable(home, f"{faults[0].path}: {faults[0].reason}")
    return replace(recorded, **{key: getattr(description, key) for key in NOT_RECORDED})


def _unreadable(home: Ref, why: str) -> Failure:
    fix = "Use the release of slipway.slurm that wrote it, or delete this Secret and run the create playbook."
    return Failure(blocker(Id.RECORD_UNREADABLE, str(home), f"The last description cannot be read. {why}", fix))
