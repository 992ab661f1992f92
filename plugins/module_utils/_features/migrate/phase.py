"""What every phase of a migration is given, what it must provide, and the work that phases share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.journal import JournalEntry
from ..._cluster.nodes.operator_roll import reserving_nodes
from ..._cluster.nodes.scale_in import ScaleIn
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.rolls import rolling_groups
from ..._cluster.waiting import await_stage
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, note
from ..._core.plan import Plan
from ..._engine.operation import Result, Rollback, Step
from ..._engine.run import Run
from ..._platforms.base.interface import Stage

OPERATION = "migrate"
DESCRIPTIONS, BACKUP, ROLLING_BACK = "departure", "backup", "going-back"
"""The stored names of steps that all phases share."""


@dataclass(frozen=True)
class PhaseContext:
    """A phase's two descriptions, with their credentials. They differ only in what the phase changes.

    Unless `is_next`, other phases come first, so what runs is not yet `before`. `done` has what an earlier run of this
    phase finished, by step, and is None if it has not begun.
    """

    clients: Clients
    before: Description
    after: Description
    is_next: bool = True
    done: Mapping[str, Any] | None = field(default=None, repr=False)
    verified_backups: set[str] = field(default_factory=set)

    def old(self) -> Cluster:
        """Reads the cluster anew, with the description from before the phase."""
        return observe(self.clients, self.before)

    def new(self) -> Cluster:
        """Reads the cluster anew, with the description from after the phase."""
        return observe(self.clients, self.after)


@dataclass(frozen=True)
class PhasePlan:
    """A phase's steps, and three texts for people: `summary` is a phrase, and the others are sentences."""

    summary: str
    downtime: str
    rollback: str
    steps: Sequence[Step]
    irreversible: bool = False
    """Only a restore undoes it."""

    @property
    def findings(self) -> list[Finding]:
        return [finding for step in self.steps for finding in step.plan.findings]


class Phase(ABC):
    """One kind of change that a migration makes."""

    @abstractmethod
    def needed(self, before: Description, after: Description) -> bool:
        """Whether the difference is more than `create` would apply. Defaults that depend on the version are set."""

    @abstractmethod
    def plan(self, context: PhaseContext) -> PhasePlan:
        """The steps that bring the cluster to `after`. It is called for the whole migration, and under the Lease."""

    @abstractmethod
    def facts(self, result: Result) -> dict[str, Any]:
        """What the steps copied or compared, as JSON data with no secret. The run may have failed at any step."""

    @abstractmethod
    def rollback_steps(self, context: PhaseContext) -> Sequence[Step]:
        """The steps that bring the cluster back to `before` after those of `context.done`, or checks that refuse it."""

    def rollback_target(self, context: PhaseContext) -> Description:
        """The description that a rollback applies."""
        return context.before

    def rollback_losses(self, entry: JournalEntry, description: Description) -> list[Finding]:
        """Hazards for the data that a rollback from this journal would destroy."""
        return []


def backup_is_configured(description: Description) -> bool:
    """Whether a phase that can do without a backup takes one."""
    return description.upgrade.backup and bool(description.backup.folder or description.backup.s3)


def automatic_rollback(steps: Sequence[Step], path: str, state: Callable[[Run], str]) -> Rollback:
    """The Rollback of a phase that undoes itself when it fails. `state` says how the cluster is after that."""

    def succeeded(run: Run, cause: Failure | None) -> Iterator[Finding]:
        if cause:
            yield note(Id.MIGRATION_UNDONE, path, state(run), "Correct the cause, then run again.")
        else:
            reason = "An earlier run had begun to roll back, and this one has finished that."
            yield blocker(Id.MIGRATION_UNDONE, path, reason, "Run again to migrate.")

    return Rollback(steps, succeeded)


def apply_with_roll(cluster: Cluster, plan: Plan, run: Run) -> None:
    """Applies the plan. If it rolls workers, their nodes are reserved meanwhile."""
    run.require(plan.findings)
    with reserving_nodes(cluster, bool(rolling_groups(cluster, plan.changes)), ScaleIn(), OPERATION):
        run.apply(plan)


def await_roll(cluster: Cluster, stages: Sequence[Stage]) -> Plan:
    """Waits for the stages, workers included, and until the nodes are usable. Returns what that changed and found."""
    with reserving_nodes(cluster, True, ScaleIn(), OPERATION):
        for stage in stages:
            await_stage(cluster.clients, stage, cluster.description.timeout)
    return await_usable(cluster)
