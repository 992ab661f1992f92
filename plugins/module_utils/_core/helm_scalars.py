"""Unquoted scalars as Helm reads them: YAML 1.1 in go-yaml's dialect, which has no dates and no base 60."""

import math
import re
import struct
from decimal import Decimal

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
_LARGEST_FLOAT32 = 3.4028235e38


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or (text[0] == "." and re.search("(?<![0-9])_|_(?![0-9])", text)):
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if re.fullmatch("0b[-+][01]{1,63}", digits):
        return int(digits[2:], 2)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def spelled(value: Scalar) -> str:
    """A scalar as plain YAML."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def key_text(key: Scalar) -> str:
    """What Helm makes of a scalar as a key. It writes a fraction as Go does, with the precision of 32 bits."""
    if not isinstance(key, float):
        return spelled(key)
    if abs(key) > _LARGEST_FLOAT32:
        return "-.inf" if key < 0 else ".inf"
    single = struct.pack("f", key)
    texts = (f"{struct.unpack('f', single)[0]:.{decimals}e}" for decimals in range(9))
    finite = (each for each in texts if abs(float(each)) <= _LARGEST_FLOAT32)
    text = next(each for each in finite if struct.pack("f", float(each)) == single)
    return f"{Decimal(text):f}" if -4 <= int(text.partition("e")[2]) < 6 else text
