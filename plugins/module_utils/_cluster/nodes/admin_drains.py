"""Carries admins' drains across a restore, whose state knows nothing of the nodes that have failed since."""

from __future__ import annotations

from collections.abc import Mapping

from ..._clients.slurm import Slurm, SlurmError
from ..context import Cluster
from . import reasons


def admin_drains(cluster: Cluster) -> dict[str, str]:
    """The reasons, by node. The drain playbook's with no reason given is left out, as that prepares a restore."""
    passing = (*reasons.OF_RUNS, cluster.platform.operator_drain_prefix)
    try:
        nodes = cluster.slurm.nodes().values() if cluster.installed else ()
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
