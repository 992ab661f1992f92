"""The ledger: what became of every input value, found by comparing the result with the input."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Any

from ...._core.tree import leaves
from .editor import KeyTrace
from .paths import ABSENT, Path, Values, dotted, is_empty, lookup, same


class ValueFate(StrEnum):
    KEPT = "kept"
    MOVED = "moved"
    CONVERTED = "converted"
    REMOVED = "removed"


@dataclass(frozen=True)
class LedgerEntry:
    """What became of one input value; a list counts as one. It names keys only, so anyone may see it."""

    path: Path
    fate: ValueFate
    targets: tuple[Path, ...] = ()
    why: str = ""

    def as_dict(self) -> dict[str, Any]:
        return {
            "path": dotted(self.path),
            "fate": self.fate.value,
            "to": [dotted(target) for target in self.targets],
            "why": self.why,
        }


def build_ledger(before: Values, after: Values, traces: Mapping[Path, KeyTrace]) -> tuple[LedgerEntry, ...]:
    return tuple(_entry(path, value, after, traces) for path, value in leaves(before))


def count_by_fate(ledger: Iterable[LedgerEntry]) -> dict[str, int]:
    counts = Counter(entry.fate for entry in ledger)
    return {fate.value: counts[fate] for fate in ValueFate}


def _entry(path: Path, value: Any, after: Values, traces: Mapping[Path, KeyTrace]) -> LedgerEntry:
    depth = next((length for length in range(len(path), 0, -1) if path[:length] in traces), 0)
    if not depth:
        return LedgerEntry(path, ValueFate.KEPT, (path,))
    trace = traces[path[:depth]]
    exact = tuple((*target, *path[depth:]) for target in trace.targets)
    intact = tuple(target for target in exact if same(lookup(after, target), value))
    if trace.reshaped and intact != exact:
        reached = tuple(target for target in trace.targets if lookup(after, target) is not ABSENT)
        if reached:
            return LedgerEntry(path, ValueFate.CONVERTED, reached)
    if intact:
        return LedgerEntry(path, ValueFate.KEPT if path in intact else ValueFate.MOVED, intact)
    why = trace.why or ("Empty." if is_empty(value) else "Another setting prevails.")
    return LedgerEntry(path, ValueFate.REMOVED, why=why)


def in_input_order(before: Values, after: Values, traces: Mapping[Path, KeyTrace]) -> Values:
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
