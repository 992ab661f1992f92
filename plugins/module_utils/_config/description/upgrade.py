"""How an upgrade treats workers and their jobs."""

from dataclasses import dataclass

from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, WORD, Count
from .common import count_or_percentage


@dataclass(frozen=True, kw_only=True)
class Requeue:
    after: int | None = setting(Count(1), "Requeue the jobs of a node that has drained for this many seconds.", None)
    partitions: tuple[str, ...] = setting(ListOf(WORD), "Requeue the jobs of these partitions at once.", ())
    qos: tuple[str, ...] = setting(ListOf(WORD), "Requeue the jobs that have one of these QoS at once.", ())

    @property
    def methods(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    max_unavailable: str | None = setting(
        count_or_percentage("nodes"), "How many nodes of a group may be out at once while it rolls.", None
    )
    deadline: int = setting(
        Count(1), "Seconds after which an upgrade run stops waiting for jobs. The next run goes on.", 14400
    )
    requeue: Requeue = setting(
        Section(Requeue), "Which jobs an upgrade requeues, by one of these keys. Default: it waits for all.", Requeue()
    )
    backup: bool = setting(FLAG, "Back the cluster up before an upgrade changes it.", True)
    verify: bool = setting(FLAG, "End an upgrade with the checks of the verify playbook.", True)
