"""Kubernetes quantities."""

import re
from fractions import Fraction

_BINARY = {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: Fraction(1000**power) for power, letter in enumerate("kMGTPE", 1)}
_SMALL = {letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)}
_FACTORS = {"": Fraction(1), **_SMALL, **_BINARY, **_DECIMAL}
_FORM = re.compile(r"\+?([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE]([+-]?[0-9]{1,2})|([A-Za-z]{0,2}))")

MI = 1024**2
GI = 1024**3


def amount(quantity: object) -> Fraction:
    """The exact value of a quantity such as `500m` or `4Gi`. Raises ValueError for anything else."""
    match = _FORM.fullmatch(str(quantity))
    if not match or (match[3] or "") not in _FACTORS:
        raise ValueError(f"'{quantity!s:.80}' is not a Kubernetes quantity")
    return Fraction(match[1]) * (Fraction(10) ** int(match[2]) if match[2] else _FACTORS[match[3]])


def cpu_text(cpus: Fraction) -> str:
    return str(cpus) if cpus.denominator == 1 else f"{float(cpus):.3f}".rstrip("0")


def size_text(size: Fraction) -> str:
    """Bytes in the largest binary unit that divides them."""
    for suffix, factor in reversed(_BINARY.items()):
        if size and size % factor == 0:
            return f"{size // factor}{suffix}"
    return str(round(size))
