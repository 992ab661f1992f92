"""Masks values for a diff."""

import re
from typing import Any

from ....._core.findings import Failure
from ....._core.helm_values import read
from ....._core.masking import MASK
from .layout import Layout
from .writer import write

_SECRET_KEY = re.compile(r"pass(?!wd$)|token|secret|credential|authtok|bindpw|.key$", re.IGNORECASE)
_NAMES_A_SECRET = {"existingSecret", "secretName", "imagePullSecrets", "automountServiceAccountToken"}
# Free-form text, where people paste whatever a program needs.
_FREE_FORM = {"env", "args", "command", "script", "annotations", "managedPrologConfig", "managedEpilogConfig"}
_SECRET_TEXT = re.compile(r"\n|://[^/\s]*@|(pass|token|secret|key)\w{0,20}\s?[=:]", re.IGNORECASE)


def redacted(text: str) -> str:
    """The file without its comments, and with a mask over each value that could be a secret."""
    try:
        values = read("values.yaml", text).values
    except Failure:
        return "# Not valid YAML.\n"
    return write(_masked(values, hidden=False), Layout()) if values else ""


def _masked(value: Any, *, hidden: bool) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, hidden=hidden or _is_sensitive(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, hidden=hidden) for item in value]
    return MASK if hidden or (isinstance(value, str) and _SECRET_TEXT.search(value)) else value


def _is_sensitive(name: str) -> bool:
    return name in _FREE_FORM or (name not in _NAMES_A_SECRET and bool(_SECRET_KEY.search(name)))
