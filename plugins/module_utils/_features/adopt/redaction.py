"""Credentials that were written into a cluster's values, replaced by variables for the user to define."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.credential_text import masked_text

_NAME = r"pass(word|wd|phrase)?|pwd|token|authtok|secret|credentials?|bindpw|(api|access|secret|private)[_-]?key"
_SECRET_KEY = re.compile(rf"({_NAME})$", re.IGNORECASE)
# Keys that end like a credential's, and hold a Secret's name or a map of nsscache.
_REFERENCE = re.compile(r"existingSecret|_secret$|^passwd$")
_SECRET_TEXT = re.compile(
    rf"""(({_NAME})["']?[ \t]*[=:][ \t]*|--({_NAME})[ \t]+|\bbearer[ \t]+)["']?[^\s"'$/]"""
    r"|://[^/\s:@]*:[^/\s@$]+@|PRIVATE KEY-----|hooks\.slack\.com/",
    re.IGNORECASE,
)
_SECRET_FLAG = re.compile(rf"--?[\w-]*({_NAME})", re.IGNORECASE)
# A shorter one is too likely to be a plain word as well, such as "slurm".
_DISTINCTIVE_LENGTH = 8


class Variable(str):
    """A reference that Ansible is to fill in, unlike any other text in host_vars."""

    __slots__ = ()


@dataclass
class Redactor:
    """Replaces credentials by variables, and notes in `places` where each stands. `known` are the Secrets' values."""

    host: str
    known: Collection[str]
    places: dict[str, str] = field(default_factory=dict)

    def redacted(self, value: Any, path: tuple[str, ...] = (), secret: bool = False) -> Any:
        if isinstance(value, Mapping):
            return {
                key: self.redacted(each, (*path, key), secret or _is_secret_key(value, key))
                for key, each in value.items()
            }
        if isinstance(value, list):
            flagged = [isinstance(each, str) and bool(_SECRET_FLAG.fullmatch(each)) for each in (None, *value)]
            return [self.redacted(each, (*path, str(at)), secret or flagged[at]) for at, each in enumerate(value)]
        if not value or isinstance(value, bool) or not (secret or self._holds_credential(str(value), path[-1])):
            return value
        stem = re.sub(r"[^a-z0-9]+", "_", f"vault_{self.host}_{path[-1]}".lower())
        name = f"{stem}_{len(self.places) + 1}"
        self.places[name] = ".".join(path)
        return Variable(f"{{{{ {name} }}}}")

    def _holds_credential(self, text: str, key: str) -> bool:
        if masked_text(text, key) != text:
            return True
        distinctive = (each for each in self.known if len(each) >= _DISTINCTIVE_LENGTH)
        return bool(_SECRET_TEXT.search(text)) or any(each in text for each in distinctive)


def _is_secret_key(section: Mapping[str, Any], key: str) -> bool:
    if section.get("kind") == "Secret":
        return key in ("data", "stringData")
    # A container's environment has the name beside the value.
    name = str(section.get("name")) if key == "value" else key
    is_scalar = not isinstance(section[key], Mapping | list)
    return is_scalar and bool(_SECRET_KEY.search(name)) and not _REFERENCE.search(name)
