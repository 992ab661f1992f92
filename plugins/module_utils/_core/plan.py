"""The one plan behind check mode, diff and apply."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from .findings import Failure, Finding, Id
from .objects import Object, Ref


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


class Impact(StrEnum):
    """What a change costs, mildest first. A change that nobody classified is disruptive."""

    NONE = "none"
    RESTARTS = "restarts"
    ROLLS_NODES = "rolls-nodes"
    DISRUPTIVE = "disruptive"
    ENDS_JOBS = Id.ENDS_JOBS
    DESTROYS_DATA = "destroys-data"


@dataclass(frozen=True)
class Change:
    """One object's change. `before` and `after` are shown to the user, so they never hold a secret."""

    action: Action
    ref: Ref
    before: Object | None = None
    after: Object | None = None
    impact: Impact = Impact.DISRUPTIVE
    detail: str = ""

    def unfinished(self) -> Change:
        """This change as a run reports it that failed while making it."""
        return replace(self, detail="; ".join(filter(None, (self.detail, "was begun, and may be incomplete"))))

    def as_dict(self) -> dict[str, Any]:
        return {
            "action": self.action.value,
            "kind": self.ref.kind,
            "namespace": self.ref.namespace,
            "name": self.ref.name,
            "impact": self.impact.value,
            "detail": self.detail,
        }


@dataclass(frozen=True)
class Plan:
    """What would change, what stands in the way, and the calls that make exactly those changes."""

    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    calls: tuple[Callable[[], object], ...] = ()

    @classmethod
    def of(cls, plans: Iterable[Plan]) -> Plan:
        """The plans one after another."""
        parts = list(plans)
        return cls(
            tuple(change for part in parts for change in part.changes),
            tuple(finding for part in parts for finding in part.findings),
            tuple(call for part in parts for call in part._writes()),
        )

    def _writes(self) -> list[_Write]:
        """The calls, each with the objects of the smallest plan that it came from."""
        refs = frozenset(change.ref for change in self.changes)
        calls = self.calls or ((lambda: None,) if refs else ())
        return [call if isinstance(call, _Write) else _Write(call, refs) for call in calls]

    def apply(self, made: list[Change] | None = None, before_each: Callable[[], None] = lambda: None) -> None:
        """Makes the changes, and adds them to `made`. After an error it adds only those that it had reached."""
        made, reached = [] if made is None else made, set[Ref]()
        for write in self._writes():
            begun: frozenset[Ref] = frozenset()
            try:
                before_each()
                begun = write.refs
                write()
            except Exception as error:
                if begun and isinstance(write.call, CheckedCall) and (known := write.call.written(error)) is not None:
                    reached, begun = reached | begun.intersection(known), frozenset()
                made += (each for each in self.changes if each.ref in reached - begun)
                made += (each.unfinished() for each in self.changes if each.ref in begun)
                raise
            reached |= begun
        made += self.changes


@contextmanager
def reported_on_failure(changes: Callable[[], Iterable[Change]]) -> Iterator[None]:
    """Reports the changes that a block of work outside any plan leaves behind, if it fails."""
    try:
        yield
    except Failure as failure:
        failure.changes += changes()
        raise


@dataclass(frozen=True)
class CheckedCall:
    """A plan's call that can tell, after it has failed, which objects it changed. `written` is None if it cannot."""

    call: Callable[[], object]
    written: Callable[[Exception], Collection[Ref] | None]

    def __call__(self) -> object:
        return self.call()


@dataclass(frozen=True)
class _Write:
    call: Callable[[], object]
    refs: frozenset[Ref]

    def __call__(self) -> object:
        return self.call()
