"""Tells a drain that an admin has lifted from one that was lost with the node's pod."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._slurm.state import Node
from .workers import Member, drained_at


@dataclass(frozen=True)
class Drain:
    """`pod` is the UID of the pod that the node had when the drain was last seen."""

    pod: str
    reason: str


def kept(
    noted: Mapping[str, Drain],
    members: Sequence[Member],
    nodes: Mapping[str, Node],
    operator_drain_prefix: str | tuple[str, ...],
    *,
    liftable: bool = True,
) -> tuple[dict[str, Drain], list[str]]:
    """The drains to remember, and the nodes among them to drain again. `operator_drain_prefix` start those that pass.

    Unless `liftable`, a node that is undrained is taken for the operator's work, and not for an admin's.
    """

    def foreign(node: Node) -> bool:
        return node.drained and not node.reason.startswith(operator_drain_prefix) and not drained_at(node)

    drains = dict(noted)
    for member in (each for each in members if each.node and not each.going):
        node, before = nodes[member.name], noted.get(member.name)
        if before and before.pod != member.uid:
            if member.works and node.drained and node.reason == before.reason:
                drains[member.name] = Drain(member.uid, before.reason)
        # Slurm's own drain of a node that registers wrongly is no admin's wish.
        elif foreign(node) and not member.invalid:
            drains[member.name] = Drain(member.uid, node.reason)
        elif liftable and not node.drained and member.works:
            drains.pop(member.name, None)
    lost = [
        name
        for name, drain in drains.items()
        if (now := nodes.get(name)) and "INVALID_REG" not in now.states
        if not (now.drained and now.reason == drain.reason)
    ]
    return drains, lost


def unsettled(noted: Mapping[str, Drain], members: Sequence[Member]) -> set[str]:
    """The nodes whose drain is not in place, or whose pod is going or has yet to start."""
    return {
        each.name
        for each in members
        if (drain := noted.get(each.name))
        if each.going or not (each.ready and each.node and each.node.drained and each.node.reason == drain.reason)
    }
