"""How a migration goes. It treats jobs, backups and checks as `slipway_upgrade` says."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._core.version import Version
from ..schema.containers import Section
from ..schema.core import setting
from ..schema.scalars import FLAG, RELEASE, Choice
from .software import Charts

UPGRADE, DATABASE, IDENTITY, REBUILD = LEGS = ("upgrade", "database", "identity", "rebuild")


@dataclass(frozen=True, kw_only=True)
class Migrate:
    stop_after: str | None = setting(
        Choice(*LEGS), "End the run after this leg: `upgrade` is SUNK 6.x to 7.x, and `rebuild` 7.x to 8.x.", None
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


def legs_to_run(route: Sequence[str], stop_after: str | None, *, rebuilt: bool = False) -> int:
    """How many. A leg that is done, or was never needed, still keeps the later ones from running."""
    if rebuilt and stop_after == REBUILD:  # The move to CWDB comes after it, whatever its name.
        return 0
    for index, name in enumerate(route):
        if stop_after and LEGS.index(name) >= LEGS.index(stop_after):
            return index + (name == stop_after)
    return len(route)
