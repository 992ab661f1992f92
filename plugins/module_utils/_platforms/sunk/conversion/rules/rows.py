"""The kinds of row in the rule tables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....._core.findings import Finding, Id, Severity
from ..draft import Draft
from ..paths import ABSENT, dotted, is_empty, lookup, matches, same


class Unconvertible(Exception):
    """A value has no 8.x form. The texts never quote the value."""

    def __init__(self, id: Id, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.id, self.reason, self.fix = id, reason, fix


@dataclass(frozen=True)
class Move:
    """A key goes to one or more others, through `convert` if its form changes."""

    old: str
    new: tuple[str, ...]
    convert: Callable[[Any], Any] | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.old,)

    @property
    def advice(self) -> str:
        return f"Use {' and '.join(self.new)}."

    def apply(self, draft: Draft) -> None:
        value = lookup(draft.tree, self.old)
        if value is ABSENT:
            return
        if value is None and self.old.endswith(".enabled"):
            draft.move(self.old, *self.new, value=False)
        elif is_empty(value):
            draft.remove(self.old, "Empty, so the 8.x default applies.")
        else:
            try:
                result = self.convert(value) if self.convert else value
            except Unconvertible as problem:
                draft.refuse(problem.id, self.old, problem.reason, problem.fix)
            else:
                draft.move(self.old, *self.new, value=ABSENT if same(result, value) else result)


def move(old: str, *new: str, convert: Callable[[Any], Any] | None = None) -> Move:
    return Move(old, new, convert)


def same_names(old: str, new: str, names: str) -> tuple[Move, ...]:
    return tuple(move(f"{old}.{name}", f"{new}.{name}") for name in names.split())


@dataclass(frozen=True)
class Remove:
    """Keys that 8.x does not read. `severity` is for one that held a setting; `*` stands for any one key."""

    keys: tuple[str, ...]
    advice: str
    severity: Severity = Severity.WARNING
    id: Id = Id.REMOVED_KEY
    reason: str = "SUNK 8.x has no such setting, so it was removed."

    def apply(self, draft: Draft) -> None:
        for path in [path for key in self.keys for path in matches(draft.tree, key)]:
            value = draft.get(path)
            draft.remove(path, self.advice)
            if not is_empty(value) and value != "":
                severity = Severity.NOTE if value is False or value == {"enabled": False} else self.severity
                draft.findings.append(Finding(self.id, severity, dotted(path), self.reason, self.advice))


@dataclass(frozen=True)
class Rework:
    """Keys that a step of their own converts, because the result depends on other keys. See `pipeline`."""

    keys: tuple[str, ...]
    advice: str


Row = Move | Remove | Rework
