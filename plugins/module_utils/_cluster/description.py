"""Reads a host's variables into a description, and fills in the credentials that it names in Secrets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from .._config.description.cluster import Description
from .._config.description.common import SecretName
from .._config.description.misplaced import misplaced
from .._config.description.reading import credentials, read_description, settings
from .._config.schema.containers import Given
from .._config.schema.scalars import HIDDEN, Credential, Lines
from .._core.findings import Finding, Id, blocker
from .._core.objects import Ref, secret_bytes
from .._core.tree import dig
from .._platforms import registry
from .._platforms.base.interface import Live

Hide = Callable[[str], object]
_Section = TypeVar("_Section")


def read(variables: Mapping[str, Any], host: str, hide: Hide) -> tuple[Description, list[Finding]]:
    description, unreadable = read_description(variables, host)
    for value in (*credentials(description), *(each.value for each in misplaced(description) if not each.guessed)):
        hide(value)
    return registry.completed(description), unreadable


def with_secrets(description: Description, live: Live, hide: Hide) -> tuple[Description, list[Finding]]:
    """Reads each `X_secret` into its `X`. One that is missing gives a finding, and a placeholder to plan on."""
    findings: list[Finding] = []
    for given in settings(description):
        if isinstance(given.setting.type, SecretName):
            ref = Ref("v1", "Secret", given.value.name, description.namespace)
            text = _secret_text(given, ref, given.value.key or given.setting.type.key, live, findings)
            *parents, name = given.key.removesuffix("_secret").split(".")
            public = isinstance(given.owner.__dataclass_fields__[name].metadata["setting"].type, Lines)
            if text and not public:
                hide(text)
            value = text or HIDDEN
            description = with_setting(description, [*parents, name], value if public else Credential(value))
    return description, findings


def _secret_text(given: Given, ref: Ref, key: str, live: Live, findings: list[Finding]) -> str:
    secret = live.get(ref)
    entries = dig(secret, "data", default={})
    if not secret:
        findings.append(missing_secret(given.path, ref))
    elif not entries.get(key):
        reason = f"{ref} has nothing under the key '{key}'. Its keys are: {', '.join(entries) or 'none'}."
        fix = "Add that key, or name another as {name: SECRET, key: KEY}."
        findings.append(blocker(Id.SECRET_KEY_MISSING, given.path, reason, fix))
    return secret_bytes(secret, key).decode(errors="surrogateescape")


def missing_secret(path: str, ref: Ref) -> Finding:
    return blocker(Id.SECRET_MISSING, path, f"{ref} does not exist.", "Create it, or correct the name.")


def with_setting(section: _Section, keys: Sequence[str], value: object) -> _Section:
    first, *rest = keys
    inner = with_setting(getattr(section, first), rest, value) if rest else value
    return replace(section, **{first: inner})  # type: ignore[type-var]
