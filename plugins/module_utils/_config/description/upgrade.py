"""How an upgrade and a migration go. A migration treats jobs, backups and checks as `slipway_upgrade` says."""

from dataclasses import dataclass

from ..._core.version import Version
from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, RELEASE, WORD, Choice, Count
from .common import count_or_percentage
from .software import Charts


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


UPGRADE, DATABASE, IDENTITY, REBUILD = PHASES = ("upgrade", "database", "identity", "rebuild")


@dataclass(frozen=True, kw_only=True)
class Migrate:
    stop_after: str | None = setting(
        Choice(*PHASES), "End the run after this phase: `upgrade` is SUNK 6.x to 7.x, and `rebuild` 7.x to 8.x.", None
    )
    via: Version | None = setting(
        RELEASE, "The 7.x release on the way from SUNK 6.x to 8.x. Default: the newest that is known.", None
    )
    charts: Charts | None = setting(
        Section(Charts), "Where the charts before SUNK 8.0 are, on the way to 8.x. Default: `slipway_charts`.", None
    )
    stage_protocol: bool = setting(
        FLAG, "Reach SUNK 8.x on the protocol of Slurm 25.05, and change that only after the comparison.", False
    )
