"""Keeping secrets out of what is shown: by their place in an object, and by their value in a text."""

import base64
import binascii
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from .credential_text import MASK as MASK
from .credential_text import masked_text
from .objects import Object

CHANGED = "******** (changed)"
# `kubectl apply` keeps a copy of the whole object here, a Secret's text included.
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# A shorter secret is masked only as a word of its own, or the password "a" would garble every message.
_DISTINCTIVE_LENGTH = 8


def is_secret(obj: Object) -> bool:
    return obj.get("kind") == "Secret" and obj.get("apiVersion") == "v1"


def secret_values(obj: Object) -> Iterator[str | bytes]:
    """Every value of a Secret, as given and decoded. Nothing for another kind."""
    if not is_secret(obj):
        return
    for section in ("data", "stringData"):
        entries = obj.get(section) or {}
        for value in entries.values() if isinstance(entries, Mapping) else [entries]:
            yield str(value)
            if section == "data":
                with suppress(binascii.Error, ValueError):
                    yield base64.b64decode(str(value))


def masked(obj: Object, other: Object | None = None) -> Object:
    """A Secret with its keys but no values; those that differ from `other` say so. Another kind as it is."""
    if not is_secret(obj):
        return obj
    previous = (other or {}).get("data") or {}
    shown = {key: value for key, value in obj.items() if key not in ("data", "stringData")}
    entries = {**(obj.get("data") or {}), **(obj.get("stringData") or {})}
    if entries:
        shown["data"] = {key: MASK if previous.get(key, value) == value else CHANGED for key, value in entries.items()}
    return shown


class Scrubber:
    """Removes secrets from texts: known ones in the spellings that tools echo them in, and others by their form."""

    def __init__(self, secrets: Iterable[str | bytes] = ()) -> None:
        self._spellings: set[str] = set()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str | bytes) -> None:
        raw = secret.encode(errors="replace") if isinstance(secret, str) else secret
        text = raw.decode(errors="replace").strip()
        if text:
            quoted = json.dumps(text, ensure_ascii=False)[1:-1]
            # Go also escapes these three in JSON, and prints a byte slice as its numbers.
            go_quoted = quoted.replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")
            self._spellings |= {text, quoted, go_quoted, json.dumps(text)[1:-1], repr(text)[1:-1]}
            self._spellings |= {base64.b64encode(raw).decode(), ", ".join(hex(byte) for byte in raw)}

    def text(self, text: str, key: str = "") -> str:
        return masked_text(self.without_known(text), key)

    def without_known(self, text: str) -> str:
        for spelling in sorted((each for each in tuple(self._spellings) if each in text), key=len, reverse=True):
            if len(spelling) >= _DISTINCTIVE_LENGTH:
                text = text.replace(spelling, MASK)
            else:
                text = re.sub(rf"(?<![\w-]){re.escape(spelling)}(?![\w-])", MASK, text)
        return text

    def tree(self, value: Any, key: str = "") -> Any:
        """The same structure with every text scrubbed. Keys stay, so that a result keeps its shape."""
        if isinstance(value, str):
            return self.text(value, key)
        if isinstance(value, Mapping):
            return {name: self.tree(item, str(name)) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.tree(item) for item in value]
        return value
