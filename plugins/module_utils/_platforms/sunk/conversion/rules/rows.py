"""The kinds of row in the rule tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....._core.findings import Finding, Id, Severity
from ..editor import ValuesEditor
from ..paths import ABSENT, dotted, is_empty, lookup, matches, same


class Unconvertible(Exception):
    """A value has no 8.x form. The texts never quote the value."""

    def __init__(self, id: Id, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.id, self.reason, self.fix = id, reason, fix


@dataclass(frozen=True)
class MoveKey:
    """Moves a key to one or more others, through `convert` if its form changes."""

    old: str
    new: tuple[str, ...]
    convert: Callable[[Any], Any] | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.old,)

    @property
    def advice(self) -> str:
        return f"Use {' and '.join(self.new)}."

    def apply(self, editor: ValuesEditor) -> None:
        value = lookup(editor.tree, self.old)
        if value is ABSENT:
            return
        if value is None and self.old.endswith(".enabled"):
            editor.move(self.old, *self.new, value=False)
        elif is_empty(value):
            editor.remove(self.old, "Empty, so the 8.x default applies.")
        else:
            try:
                result = self.convert(value) if self.convert else value
            except Unconvertible as error:
                editor.refuse(error.id, self.old, error.reason, error.fix)
            else:
                editor.move(self.old, *self.new, value=ABSENT if same(result, value) else result)


def move(old: str, *new: str, convert: Callable[[Any], Any] | None = None) -> MoveKey:
    return MoveKey(old, new, convert)


def same_names(old: str, new: str, names: str) -> tuple[MoveKey, ...]:
    return tuple(move(f"{old}.{name}", f"{new}.{name}") for name in names.split())


@dataclass(frozen=True)
class RemoveKeys:
    """Removes keys that 8.x does not read. `severity` is for one that held a setting; `*` stands for any key."""

    keys: tuple[str, ...]
    advice: str
    severity: Severity = Severity.WARNING
    id: Id = Id.REMOVED_KEY
    reason: str = "SUNK 8.x has no such setting, so it was removed."

    def apply(self, editor: ValuesEditor) -> None:
        for path in [path for key in self.keys for path in matches(editor.tree, key)]:
            value = editor.get(path)
            editor.remove(path, self.advice)
            if not is_empty(value) and value != "":
                severity = Severity.NOTE if value is False or value == {"enabled": False} else self.severity
                editor.findings.append(Finding(self.id, severity, dotted(path), self.reason, self.advice))


@dataclass(frozen=True)
class CustomKeys:
    """Keys that a step of their own converts, because the result depends on other keys. See `pipeline`."""

    keys: tuple[str, ...]
    advice: str


Row = MoveKey | RemoveKeys | CustomKeys
