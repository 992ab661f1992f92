"""How a migration goes. It treats jobs, backups and checks as `slipway_upgrade` says."""

from dataclasses import dataclass

from ..._core.version import Version
from ..schema.containers import Section
from ..schema.core import setting
from ..schema.scalars import FLAG, RELEASE, Choice
from .software import Charts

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
