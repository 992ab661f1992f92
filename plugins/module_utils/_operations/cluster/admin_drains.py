"""Carries admins' drains across a restore, whose state knows nothing of the nodes that have failed since."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ..._clients.slurm import Slurm, SlurmError
from ..._model.upgrade import roll
from . import reasons
from .survey import Survey


def admin_drains(seen: Survey) -> dict[str, str]:
    """The reasons, by node. The drain playbook's with no reason given is left out, as that prepares a restore."""
    passing = (*reasons.PASSING, reasons.MIGRATE, roll.REASON, seen.platform.own_reasons)
    try:
        nodes = seen.slurm.nodes().values() if seen.installed else ()
    except SlurmError:  # A restore may be what mends that.
        return {}
    return {
        node.name: node.reason
        for node in nodes
        if node.drained and "INVALID_REG" not in node.states
        if node.reason != reasons.DRAIN and not node.reason.startswith(passing)
    }


def drain_again(slurm: Slurm, drains: Mapping[str, str]) -> None:
    """Those of the nodes that this slurmctld knows."""
    by_reason = defaultdict(list)
    for name, node in slurm.nodes().items() if drains else ():
        if name in drains and not (node.drained and node.reason == drains[name]):
            by_reason[drains[name]].append(name)
    for reason, names in by_reason.items():
        slurm.drain(names, reason)
