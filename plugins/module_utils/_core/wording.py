"""Lists and counts, as messages give them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

FEW = 5


def listed(items: Iterable[str], most: int = 10) -> str:
    """The first few, and how many more there are."""
    items = list(items)
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def some(items: Collection[object], separator: str = ", ") -> str:
    """As `listed`, for a report: fewer are shown, and the count has its thousands set apart."""
    more = f" and {len(items) - FEW:,} more" if len(items) > FEW else ""
    return separator.join(map(str, islice(items, FEW))) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
