"""The description that was last applied, kept in the cluster so that a role can change its own part alone.

It is the key `record.json` of the Secret `NAME-slipway`: `{"format": 1, "description": {...}}`. The description is
spelt as in the inventory, without the prefix, and has `(hidden)` in place of each credential.
"""

from dataclasses import replace

from .._config.description.cluster import DESCRIPTION, RUN_SETTINGS, Description
from .._config.description.reading import read_description
from .._core.findings import Id
from .._core.objects import Object
from .._core.tree import dig
from .._kubernetes.secret import SecretSpec
from .._platforms.base import owned
from .._platforms.base.interface import Live
from .stored import StoredDocument, UnreadableDocument

# Accounts can outgrow a Secret. What they mean for the cluster is in slurm_conf.
NOT_RECORDED = (*RUN_SETTINGS, "accounts", "charts")


def _encode(description: Description) -> Object:
    sections = DESCRIPTION.dump(description)
    return {"description": {key: value for key, value in sections.items() if key not in NOT_RECORDED}}


def _decode(fields: Object) -> Description:
    description, faults = read_description(fields["description"])
    if faults:
        raise UnreadableDocument(f"{faults[0].path}: {faults[0].reason}")
    return description


LAST_APPLIED = StoredDocument(
    "saved description",
    "slipway",
    "record.json",
    _encode,
    _decode,
    "and run the create playbook",
    Id.RECORD_UNREADABLE,
    sort_keys=True,
)
ref = LAST_APPLIED.ref


def spec(description: Description) -> SecretSpec:
    """The Secret that saves this description."""
    return owned.secret(description, ref(description).name, {LAST_APPLIED.key: LAST_APPLIED.text(description)})


def last_applied(description: Description, live: Live) -> Description | None:
    """The saved description, with this run's connection, charts and allow list."""
    secret = live.get(ref(description))
    if not dig(secret, "data", LAST_APPLIED.key) or not (saved := LAST_APPLIED.read(description, lambda _: secret)):
        return None
    return replace(saved, **{key: getattr(description, key) for key in NOT_RECORDED})
