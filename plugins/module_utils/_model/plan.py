"""The one plan behind check mode, diff and apply."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .findings import Finding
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
    ENDS_JOBS = "ends-jobs"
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
    """What would change, what stands in the way, and the steps that make exactly those changes."""

    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    steps: tuple[Callable[[], object], ...] = ()

    @classmethod
    def of(cls, plans: Iterable[Plan]) -> Plan:
        """The plans one after another."""
        parts = list(plans)
        return cls(
            tuple(change for part in parts for change in part.changes),
            tuple(finding for part in parts for finding in part.findings),
            tuple(step for part in parts for step in part.steps),
        )

    def apply(self) -> None:
        for step in self.steps:
            step()
