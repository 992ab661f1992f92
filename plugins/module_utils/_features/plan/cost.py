"""What a plan costs in Slurm's terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.plan import Action, Change, Impact
from ..._kubernetes.comparison import changed_fields
from ..._slurm.state import Job, Node, running_on
from ..upgrade.roll_order import max_unavailable


@dataclass(frozen=True)
class Capacity:
    nodes: int = 0
    cpus: int = 0
    gpus: int = 0

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> Capacity:
        return cls(len(nodes), sum(node.cpus for node in nodes), sum(node.gpus for node in nodes))

    def as_dict(self) -> dict[str, int]:
        return {"nodes": self.nodes, "cpus": self.cpus, "gpus": self.gpus}

    def __str__(self) -> str:
        return f"{self.nodes} nodes, {self.cpus} CPUs, {self.gpus} GPUs"


@dataclass(frozen=True)
class Cost:
    """The nodes and jobs that a plan touches. A roll has at most `out_at_once` out, and `lost` goes for good."""

    rolling: Sequence[str] = ()
    leaving: Sequence[str] = ()
    jobs: Sequence[Job] = ()
    out_at_once: Capacity = Capacity()
    lost: Capacity = Capacity()
    irreversible: Sequence[str] = ()

    @property
    def users(self) -> list[str]:
        return sorted({job.user for job in self.jobs})

    @property
    def longest_time_left(self) -> str:
        return max(self.jobs, key=lambda job: job.seconds_left).time_left if self.jobs else ""

    def as_dict(self) -> dict[str, Any]:
        return {
            "rolling_nodes": list(self.rolling),
            "leaving_nodes": list(self.leaving),
            "jobs": [
                {"id": job.id, "user": job.user, "nodes": sorted(job.nodes), "time_left": job.time_left}
                for job in self.jobs
            ],
            "users": self.users,
            "longest_time_left": self.longest_time_left,
            "out_at_once": self.out_at_once.as_dict(),
            "capacity_lost": self.lost.as_dict(),
            "irreversible": list(self.irreversible),
        }


def cost(
    changes: Sequence[Change],
    rolling: Sequence[Sequence[Node]],
    leaving: Sequence[Node],
    jobs: Sequence[Job],
    budget: str,
) -> Cost:
    """The cost, from each rolling group's nodes, and how many of a group may be out, as a number or percentage."""
    names = [node.name for group in rolling for node in group]
    out = [node for group in rolling for node in group[: max_unavailable(budget, len(group))]]
    gone = [node.name for node in leaving]
    touched = running_on(jobs, [*names, *gone])
    return Cost(sorted(names), sorted(gone), touched, Capacity.of(out), Capacity.of(leaving), [*_permanent(changes)])


def _permanent(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        if change.impact is Impact.DESTROYS_DATA:
            yield f"{change.ref} loses its data."
        elif change.impact is Impact.ENDS_JOBS:
            yield f"Jobs on {change.ref} end."
        elif change.action is Action.UPDATE and ("spec", "resources", "requests", "storage") in changed_fields(change):
            yield f"{change.ref} grows, and cannot shrink again."
