"""The description that a migration starts from, with the credentials that the last applied one leaves out."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..._cluster.description import Hide, with_setting
from ..._cluster.last_applied import NOT_RECORDED
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.reading import read_description, settings
from ..._config.schema.scalars import Credential
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Ref, secret_bytes
from ..._kubernetes.secret import SecretSpec
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS


def _credentials(description: Description) -> Iterator[tuple[str, Credential, bool]]:
    """Each one's key and value, and whether it comes from a Secret that the description names."""
    for given in settings(description):
        if isinstance(given.value, Credential) and given.key.partition(".")[0] not in NOT_RECORDED:
            yield given.key, given.value, bool(getattr(given.owner, f"{given.key.rpartition('.')[2]}_secret", None))


def with_credentials(
    recorded: Description, target: Description, live: Live, hide: Hide
) -> tuple[Description, list[Finding]]:
    """`recorded` with each credential read back from the Secret that it was written to, or else from `target`."""
    marked, marks = recorded, {}
    for key, _, named in _credentials(recorded):
        if not named:
            marks[key] = secrets.token_hex(16)
        marked = with_setting(marked, key.split("."), None if named else Credential(marks[key]))
    stages = PLATFORMS[recorded.platform].desired(marked, live).stages if marks else ()
    written = [spec for stage in stages for spec in stage.secrets]
    given = {key: value.value for key, value, _ in _credentials(target)}
    findings = []
    for key, mark in marks.items():
        if value := next(filter(None, (_value_at(mark, spec, live) for spec in written)), given.get(key)):
            hide(value)
            marked = with_setting(marked, key.split("."), Credential(value))
        else:
            reason = "The cluster was made with this credential, and the Secret that held it is gone or was changed."
            fix = "Run the create playbook with the old description first."
            findings.append(blocker(Id.CREDENTIAL_LOST, f"slipway_{key}", reason, fix))
    return marked, findings


def _value_at(mark: str, spec: SecretSpec, live: Live) -> str:
    """What the live Secret has where `spec` has the mark: a whole value, or the rest of a line in a file."""
    for key, data in spec.data.items():
        head, found, tail = data.decode(errors="surrogateescape").partition(mark)
        if not found:
            continue
        text = secret_bytes(live.get(Ref("v1", "Secret", spec.name, spec.namespace)), key).decode(
            errors="surrogateescape"
        )
        if text.startswith(head) and text.endswith(tail):
            return text[len(head) : len(text) - len(tail)]
        start = head.rpartition("\n")[2]
        return next((line[len(start) :] for line in text.split("\n") if start and line.startswith(start)), "")
    return ""


def dump(description: Description) -> dict[str, Any]:
    """The description as the journal stores it, credentials included."""
    sections = {key: value for key, value in DESCRIPTION.dump(description).items() if key not in NOT_RECORDED}
    return {"description": sections, "credentials": {key: value.value for key, value, _ in _credentials(description)}}


def load(saved: Mapping[str, Any], run: Description, hide: Hide) -> Description:
    """The description that `dump` gave, with the connection, charts and allow list of `run`."""
    description = read_description(saved["description"])[0]
    for key, value in saved["credentials"].items():
        hide(value)
        description = with_setting(description, key.split("."), Credential(value))
    return replace(description, **{key: getattr(run, key) for key in NOT_RECORDED})
