"""What an operation is made of: one list of steps, which `runner.run` both plans and carries out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._cluster.clients import Clients
from .._cluster.journal import JournalEntry
from .._config.description.cluster import Description
from .._core.findings import Failure, Finding, blockers
from .._core.plan import Change, Plan
from .._platforms.base.interface import Daemon

if TYPE_CHECKING:
    from .run import Run


@dataclass(frozen=True)
class Step:
    """One part of an operation: what it will change, and how.

    A run may be killed inside a step or just after it, so each must bear being done again.
    """

    name: str
    """Stored in the journal, so it never changes. Of several steps with one name, only the first that is due runs."""
    apply: Callable[[Run], object] | None = None
    """Does the work, and returns None or a little JSON data for `Run.saved`. Without it, `plan` is applied."""
    plan: Plan = field(default_factory=Plan)
    replans: bool = False
    """`plan` only predicts. `apply` plans again, and tells the Run what it changes."""
    when: Callable[[Run], object] | None = None
    """Whether it is due, where only the earlier steps can show that."""
    journaled: bool = True
    """Otherwise every run does it, also one that resumes."""
    harmless: bool = False
    """It leaves nothing half done. A run that has only done such steps stores no journal."""
    leased: bool = True
    """Otherwise it runs without the Lease and the journal. Such steps come first or last."""
    stops: Sequence[Daemon] = ()
    """The daemons that must be stopped while it works. They stay so until a later step starts them."""
    restarts_slurmctld: bool = False
    """No job starts while it works."""
    rollback: Rollback | None = None
    on_failure: Callable[[Run, Failure], object] | None = None
    """Unless it raises, the run goes on. The step is not done, so a run that resumes tries it again."""

    @classmethod
    def checks(cls, findings: Iterable[Finding]) -> Step:
        """A step that does nothing, and only adds findings to the plan."""
        return cls("", plan=Plan(findings=tuple(findings)), journaled=False)


@dataclass(frozen=True)
class Rollback:
    """What undoes the work when a step fails. Steps may share one.

    Once its first journaled step is done, the way forward is closed: the next run finishes the rollback, and stops.
    """

    steps: Sequence[Step]
    succeeded: Callable[[Run, Failure | None], Iterable[Finding]] = lambda run, cause: ()
    """What to report afterwards. `cause` is None in a run that only finished it, which must report a blocker."""
    failed: Callable[[Run, Failure], Iterable[Finding]] = lambda run, failure: failure.findings
    """What to report, besides the cause, if the rollback fails too."""
    applies: Callable[[Run, Failure], object] = lambda run, cause: True
    """Whether this failure is a reason to roll back."""
    unsafe: Callable[[Run], Finding | None] = lambda run: None
    """Why it must not be tried."""
    closes_journal: bool = True
    """Otherwise the operation stays unfinished, and the next run tries the failed step again."""


@dataclass(frozen=True)
class Start:
    """What a plan starts from. `unfinished` is the cluster's journal, whichever operation wrote it."""

    unfinished: JournalEntry | None = None
    resumed: bool = False
    """Whether the journal is of this operation and goal."""
    preview: bool = False
    """Nothing will be carried out, and neither were the playbook's earlier tasks."""

    @property
    def done(self) -> Mapping[str, Any]:
        """What the steps returned that an earlier run of this operation finished, by name."""
        return self.unfinished.done if self.unfinished and self.resumed else {}


@dataclass(frozen=True)
class Operation:
    """Something that changes a cluster. `name` is its playbook's. A run resumes a journal of that name and `goal`."""

    name: str
    clients: Clients
    description: Description
    steps: Callable[[Start], Iterable[Step]]
    """Reads the cluster, and writes nothing. It is called again under the Lease. No steps means nothing to do."""
    goal: str = ""
    supersedes: Collection[str] = ()
    """Unfinished operations that it may replace. Their journal stays until its own first change."""
    ignores_unfinished: bool = False
    """It runs beside any unfinished operation, whose journal is not read. None of its steps may be journaled."""
    may_abandon: bool = True
    """Otherwise an unfinished operation that the allow list accepts stays as it is."""
    needs_approval: Callable[[Sequence[Change]], Sequence[Change] | None] = lambda changes: changes
    """The changes that `slipway_approved_plan` must have, or None if no plan shows this operation."""
    unconfirmed: Sequence[Finding] = ()
    """What stops a real run, and not its preview: see `confirmation`."""
    already_done: Mapping[str, Any] = field(default_factory=dict)
    """The steps of a finished run that this one goes on from."""
    allow_option: str = "slipway_allow"


def no_approval(changes: Sequence[Change]) -> None:
    """The value of `Operation.needs_approval` for an operation that the plan playbook does not show."""


@dataclass
class Result:
    """What a run did. Unless `started`, it was a preview or was refused, and `changes` are only planned."""

    changes: dict[str, list[Change]] = field(default_factory=dict)
    """By step, for each that was begun."""
    findings: list[Finding] = field(default_factory=list)
    saved: dict[str, Any] = field(default_factory=dict, repr=False)
    """What each finished step returned, in this run or in the one that it resumed."""
    parts: dict[str, Result] = field(default_factory=dict)
    """The results of the operations that steps ran in their turn, by step."""
    started: bool = False
    wrote: bool = False

    @property
    def failed(self) -> bool:
        return bool(blockers(self.findings))

    @property
    def plan(self) -> Plan:
        return Plan(tuple(change for each in self.changes.values() for change in each), tuple(self.findings))
