"""Lists and counts, as messages give them."""

from collections.abc import Collection, Iterable

FEW = 5


def listed(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    """The first `most` items, and how many more there are."""
    items = list(items)
    return separator.join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def listed_few(items: Iterable[object], separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    return listed(items, FEW, separator)


def listed_as(items: Collection[object], noun: str) -> str:
    """The noun and the first few items, as in `nodes a, b`."""
    return f"{noun}{'s' if len(items) > 1 else ''} {listed_few(items)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
