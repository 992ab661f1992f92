"""Tells admins' drains from those that a run has left behind, and carries the former across a loss of state."""

from collections.abc import Collection, Iterable, Mapping

from ..._clients.slurm import Slurm, SlurmError
from ..._slurm.state import Node
from ..context import Cluster
from ..journal import unfinished
from . import reasons
from .reasons import DrainOwner, drain_owner


def drained_by(cluster: Cluster, nodes: Iterable[Node], owners: Collection[DrainOwner]) -> dict[str, str]:
    """The reason of each of the nodes that one of `owners` has drained, by name."""
    prefix = cluster.platform.operator_drain_prefix
    return {node.name: node.reason for node in nodes if drain_owner(node, prefix) in owners}


def left_by_upgrade(cluster: Cluster, nodes: Iterable[Node]) -> list[str]:
    """The nodes that an abandoned upgrade has left drained. There are none while one is unfinished."""
    names = list(drained_by(cluster, nodes, {DrainOwner.UPGRADE}))
    entry = unfinished(cluster.clients, cluster.description) if names else None
    return [] if entry and entry.operation in ("upgrade", "migrate") else names


def admin_drains(cluster: Cluster) -> dict[str, str]:
    """The drains to carry across a restore, whose state knows nothing of the nodes that have failed since.

    The drain playbook's with no reason given is left out, as that prepares a restore.
    """
    try:
        nodes = cluster.slurm.nodes().values() if cluster.installed else ()
    except SlurmError:  # The restore may be what repairs Slurm.
        return {}
    return {name: why for name, why in drained_by(cluster, nodes, reasons.BY_ADMINS).items() if why != reasons.DRAIN}


def drain_again(slurm: Slurm, drains: Mapping[str, str]) -> None:
    """Puts these drains back on those of their nodes that this slurmctld knows."""
    nodes = slurm.nodes() if drains else {}
    slurm.drain_each({name: why for name, why in drains.items() if name in nodes and not nodes[name].drained_as(why)})
