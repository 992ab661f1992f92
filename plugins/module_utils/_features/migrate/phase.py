"""What every leg of a migration does, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, note
from ..._core.plan import Change
from ..._engine.journal import Journal

OPERATION = "migrate"


@dataclass(frozen=True)
class Passage:
    """`before` and `after` are whole descriptions with their credentials, which differ only in what the leg moves.

    Unless `is_next`, other legs come first, so what runs is not yet `before`. `done` has what an earlier run of this
    leg finished, by step, and is None if it has not begun.
    """

    clients: Clients
    before: Description
    after: Description
    is_next: bool = True
    done: Mapping[str, Any] | None = field(default=None, repr=False)

    def observe(self, description: Description) -> Cluster:
        """A fresh look at the cluster."""
        return observe(self.clients, description)


@dataclass(frozen=True)
class LegPlan:
    """The three texts are for people: `summary` is a phrase, and the others are sentences. Findings are not settled."""

    summary: str
    downtime: str
    way_back: str
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    one_way: bool = False
    """Only a restore leads back."""


@dataclass
class Outcome:
    """Filled in as a leg runs, so that one that fails has said what it did. `facts` is JSON data with no secret."""

    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    backup: str = ""
    facts: dict[str, Any] = field(default_factory=dict)


@contextmanager
def undone_on_failure(journal: Journal, back: Callable[[], None], path: str, now: Callable[[], str]) -> Iterator[None]:
    """For a leg that goes back by itself. `now` says how the cluster is after that."""
    try:
        yield
    except Failure as failure:
        try:
            back()
            journal.close()
        except Failure as second:
            raise Failure(*failure.findings, *second.findings) from None
        undone = note(Id.MIGRATION_UNDONE, path, now(), "Correct the cause, then run again.")
        raise Failure(*failure.findings, undone) from None


def finish_undoing(journal: Journal, back: Callable[[], None], path: str) -> NoReturn:
    back()
    journal.close()
    reason = "An earlier run had begun to go back, and this one has finished that."
    raise Failure(blocker(Id.MIGRATION_UNDONE, path, reason, "Run again to migrate."))


class Leg(ABC):
    @abstractmethod
    def needed(self, before: Description, after: Description) -> bool:
        """Whether the difference is more than `create` would apply. Defaults that depend on the version are set."""

    @abstractmethod
    def plan(self, passage: Passage) -> LegPlan:
        """Writes nothing. Each leg is planned for the whole route, and again just before it runs or resumes."""

    @abstractmethod
    def run(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        """Bring the cluster to `after` in steps of the journal, or raise Failure.

        The caller then records `after`, verifies the cluster and ends the journal. A leg that fails and has put
        `before` back closes the journal first.
        """

    def check_back(self, passage: Passage) -> list[Finding]:
        """Why `back` cannot be done after the steps of `passage.done`. Once it has begun, the way forward is shut."""
        return []

    @abstractmethod
    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        """Bring a cluster on which `run` has not finished back to `before`, or raise Failure to say what does."""
