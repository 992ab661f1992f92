"""Carries admins' drains across a restore, whose state knows nothing of the nodes that have failed since."""

from __future__ import annotations

from collections.abc import Mapping

from ..._clients.slurm import Slurm, SlurmError
from . import reasons
from .survey import Survey


def admin_drains(seen: Survey) -> dict[str, str]:
    """The reasons, by node. The drain playbook's with no reason given is left out, as that prepares a restore."""
    passing = (*reasons.OF_RUNS, seen.platform.own_reasons)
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
    nodes = slurm.nodes() if drains else {}
    lost = (name for name in drains.keys() & nodes if not (nodes[name].drained and nodes[name].reason == drains[name]))
    slurm.drain_each({name: drains[name] for name in lost})
