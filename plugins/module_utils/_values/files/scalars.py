"""Unquoted scalars as Helm reads them: YAML 1.1 in go-yaml's dialect, which has no dates and no base 60."""

from __future__ import annotations

import math
import re

Scalar = str | int | float | bool | None


def _spellings(words: str) -> list[str]:
    return [form for word in words.split() for form in (word, word.capitalize(), word.upper())]


_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(_spellings("y yes on true"), True),
    **dict.fromkeys(_spellings("n no off false"), False),
    **dict.fromkeys(["", "~", *_spellings("null")]),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]++(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def spelled(value: Scalar) -> str:
    """A scalar as plain YAML, which is also what Helm makes of it as a key."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
