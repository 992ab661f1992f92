"""The account of every input leaf, drawn up by comparing the result with the input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Any

from ...._core.tree import leaves
from .draft import Trace
from .paths import ABSENT, Path, Values, dotted, is_empty, lookup, same


class Fate(StrEnum):
    KEPT = "kept"
    MOVED = "moved"
    CONVERTED = "converted"
    REMOVED = "removed"


@dataclass(frozen=True)
class Entry:
    """One input leaf. A list counts as one. It names keys only, so it can be shown to anyone."""

    path: Path
    fate: Fate
    targets: tuple[Path, ...] = ()
    why: str = ""

    def as_dict(self) -> dict[str, Any]:
        return {
            "path": dotted(self.path),
            "fate": self.fate.value,
            "to": [dotted(target) for target in self.targets],
            "why": self.why,
        }


def account(before: Values, after: Values, traces: Mapping[Path, Trace]) -> tuple[Entry, ...]:
    return tuple(_entry(path, value, after, traces) for path, value in leaves(before))


def tally(ledger: Iterable[Entry]) -> dict[str, int]:
    counts = Counter(entry.fate for entry in ledger)
    return {fate.value: counts[fate] for fate in Fate}


def _entry(path: Path, value: Any, after: Values, traces: Mapping[Path, Trace]) -> Entry:
    depth = next((length for length in range(len(path), 0, -1) if path[:length] in traces), 0)
    if not depth:
        return Entry(path, Fate.KEPT, (path,))
    trace = traces[path[:depth]]
    exact = tuple((*target, *path[depth:]) for target in trace.targets)
    intact = tuple(target for target in exact if same(lookup(after, target), value))
    if trace.reshaped and intact != exact:
        reached = tuple(target for target in trace.targets if lookup(after, target) is not ABSENT)
        if reached:
            return Entry(path, Fate.CONVERTED, reached)
    if intact:
        return Entry(path, Fate.KEPT if path in intact else Fate.MOVED, intact)
    return Entry(path, Fate.REMOVED, why=trace.why or ("Empty." if is_empty(value) else "Another setting prevails."))


def in_input_order(before: Values, after: Values, traces: Mapping[Path, Trace]) -> Values:
    """`after` with its keys in the input's order. A new key takes the place of the one that it came from."""
    places: dict[Path, float] = {}
    for path, _ in leaves(before):
        for length in range(1, len(path) + 1):
            places.setdefault(path[:length], len(places))
    inherited: dict[Path, float] = {}
    for origin, trace in traces.items():
        for target in trace.targets if origin in places else ():
            for length in range(1, len(target) + 1):
                # What joins a section from elsewhere goes to its end.
                if origin[: length - 1] == target[: length - 1] or target[: length - 1] not in places:
                    inherited[target[:length]] = min(places[origin], inherited.get(target[:length], inf))
    ranks = inherited | places

    def ordered(node: Any, path: Path) -> Any:
        if not isinstance(node, dict):
            return node
        names = sorted(node, key=lambda name: ranks.get((*path, name), inf))
        return {name: ordered(node[name], (*path, name)) for name in names}

    result: Values = ordered(after, ())
    return result
