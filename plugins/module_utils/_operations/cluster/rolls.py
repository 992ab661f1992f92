"""A node's drain goes with its pod, so a roll would put a node that somebody set aside back to work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._clients.slurm import SlurmError
from ..._model.findings import Finding, hazard
from ..._model.plan import Change, Impact
from ..._model.slurm import listed
from ..._platforms.interface import Workers
from . import reasons
from .retire import Retirement
from .survey import Survey


def rolling_groups(seen: Survey, changes: Sequence[Change]) -> list[Workers]:
    """A roll that comes from an object above the groups reaches them all."""
    rolled = {change.ref for change in changes if change.impact is Impact.ROLLS_NODES}
    everything = bool(rolled - {group.ref for group in seen.desired.workers})
    return [group for group in seen.desired.workers if everything or group.ref in rolled]


def lost_drains(seen: Survey, changes: Sequence[Change], retirement: Retirement) -> Iterator[Finding]:
    names = {name for group in rolling_groups(seen, changes) for name in seen.worker_pods(group)}
    names -= {name for leaving in retirement.groups for name in leaving.pods}
    if not names:
        return
    passing = (*reasons.PASSING, seen.platform.own_reasons)
    with suppress(SlurmError):  # This change may be the one that mends it, and a roll ends no job.
        nodes = [node for name, node in seen.slurm.nodes().items() if name in names and node.drained and node.usable]
        if aside := [node for node in nodes if not node.reason.startswith(passing)]:
            reason = f"The roll would put back to work the drained {listed(aside, 'node')}."
            yield hazard("drain-lost", "slipway_nodes", reason, "Resume them first, or drain them again afterwards.")
