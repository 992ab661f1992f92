"""Tells a drain that an admin has lifted from one that was lost with the node's pod."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._slurm.state import Node
from .reasons import LASTING, drain_owner
from .workers import WorkerPod


@dataclass(frozen=True)
class Drain:
    """A drain's reason, and the UID of the pod that its node had when it was last seen."""

    pod: str
    reason: str


def drains_to_keep(
    saved: Mapping[str, Drain],
    workers: Sequence[WorkerPod],
    nodes: Mapping[str, Node],
    operator_prefix: str,
    *,
    liftable: bool = True,
) -> tuple[dict[str, Drain], list[str]]:
    """The drains to remember, and the nodes among them to drain again.

    Unless `liftable`, a node that is undrained is taken for the operator's work, and not for an admin's.
    """
    drains = dict(saved)
    for worker in (each for each in workers if each.node and not each.terminating):
        node, before = nodes[worker.name], saved.get(worker.name)
        if before and before.pod != worker.uid:
            if worker.healthy and node.drained_as(before.reason):
                drains[worker.name] = Drain(worker.uid, before.reason)
        elif drain_owner(node, operator_prefix) in LASTING:
            drains[worker.name] = Drain(worker.uid, node.reason)
        elif liftable and not node.drained and worker.healthy:
            drains.pop(worker.name, None)
    lost = [
        name
        for name, drain in drains.items()
        if (now := nodes.get(name)) and not now.invalid and not now.drained_as(drain.reason)
    ]
    return drains, lost


def at_risk(saved: Mapping[str, Drain], workers: Sequence[WorkerPod]) -> set[str]:
    """The nodes whose saved drain is not in place, or whose pod is terminating or has yet to start."""
    return {
        each.name
        for each in workers
        if (drain := saved.get(each.name))
        if each.terminating or not (each.ready and each.node and each.node.drained_as(drain.reason))
    }
