"""A run in progress, as its steps see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._clients.kube.lease import Lease
from .._cluster.clients import Clients
from .._cluster.context import observe
from .._cluster.daemons import stopping
from .._cluster.journal import JOURNAL
from .._cluster.nodes.pause import Pause
from .._config.description.cluster import Description
from .._core.findings import Finding, blockers
from .._core.plan import Change, Plan
from .gate import allowed, require_allowed

if TYPE_CHECKING:
    from .operation import Operation, Result


def cluster_lease(clients: Clients, description: Description) -> Lease:
    """The Lease that whatever changes the cluster holds. Its namespace must exist."""
    return Lease(clients.kube, f"slipway-{description.name}", description.namespace)


def abandon(clients: Clients, description: Description) -> None:
    """Gives up the unfinished operation, and lets the daemons that it stopped start."""
    stopping.start_all(clients, description)
    clients.kube.delete(JOURNAL.ref(description))


@dataclass
class Run:
    """What a step is given: earlier steps' results, and the means to change the cluster and to report."""

    operation: Operation
    result: Result
    lease: Lease | None = None
    step: str = ""
    resumed: bool = False
    cleanup: ExitStack = field(default_factory=ExitStack)
    """For what outlasts one step. It is closed after the last one, also when the run fails."""

    @property
    def saved(self) -> Mapping[str, Any]:
        """What each finished step returned, by name."""
        return self.result.saved

    def apply(self, plan: Plan) -> None:
        """Stops at the plan's blockers, or else makes its changes and reports them."""
        self.require(plan.findings)
        plan.apply(self.result.changes.setdefault(self.step, []), self.check_lease)

    def changed(self, changes: Iterable[Change]) -> None:
        """Reports changes that were made without a plan."""
        self.result.changes.setdefault(self.step, []).extend(changes)

    def withdraw(self, superseded: Callable[[Change], bool]) -> None:
        """Takes out of the report the changes, of any step, that a later report replaces."""
        for changes in self.result.changes.values():
            changes[:] = [each for each in changes if not superseded(each)]

    def mark_changed(self) -> None:
        """Reports that the cluster was written to in a way that no change lists."""
        self.result.wrote = True

    def record(self, done: Plan) -> None:
        """Reports the changes and findings of work that is already done."""
        self.changed(done.changes)
        self.report(done.findings)

    def require(self, findings: Iterable[Finding]) -> None:
        """Stops the run if the allow list leaves a blocker among the findings."""
        require_allowed(self.operation.description, findings, self.operation.allow_option)

    def report(self, findings: Iterable[Finding]) -> None:
        """Adds findings to the result. A blocker fails the task, but does not stop the run."""
        self.result.findings += allowed(self.operation.description, findings, self.operation.allow_option)

    def accept(self, findings: Iterable[Finding]) -> None:
        """As `require`, and reports the warnings."""
        self.result.findings += require_allowed(self.operation.description, findings, self.operation.allow_option)

    def allows(self, finding: Finding) -> bool:
        return not blockers(allowed(self.operation.description, [finding]))

    def check_lease(self) -> None:
        """Raises if another run has taken the cluster over. Long loops call it."""
        if self.lease:
            self.lease.check()

    @contextmanager
    def exclusive(self) -> Iterator[Lease]:
        """Holds the Lease for a block. A run that planned no change holds none otherwise."""
        if self.lease:
            yield self.lease
            return
        with cluster_lease(self.operation.clients, self.operation.description) as self.lease:
            try:
                yield self.lease
            finally:
                self.lease = None

    @cached_property
    def pause(self) -> Pause:
        """Keeps jobs from starting around a restart of slurmctld."""
        return Pause(observe(self.operation.clients, self.operation.description).slurm, self.operation.clients.clock)
