"""How many segments of a size each topology block could start now."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..._slurm.state import Node
from .slurm_state import ActiveJob, PartitionState, plain_state


@dataclass(frozen=True)
class Block:
    """A topology block. `size` counts drained nodes too, and `idle` does not. One job has all of an `exclusive` one."""

    name: str
    size: int
    idle: int
    drained: int = 0
    exclusive: bool = False


def blocks(
    topology: Mapping[str, frozenset[str]],
    nodes: Mapping[str, Node],
    queue: Iterable[ActiveJob],
    partitions: Mapping[str, PartitionState],
    only: Collection[str] = (),
) -> list[Block]:
    """The blocks that have nodes. With `only`, just the nodes of those partitions count."""
    whole = {name for name, partition in partitions.items() if partition.whole_blocks}
    taken = {name for job in queue if job.whole_blocks or job.partition in whole for name in job.nodes}
    found = []
    for name, members in sorted(topology.items()):
        known = (nodes[each] for each in members if each in nodes)
        states = [plain_state(node) for node in known if not only or any(each in only for each in node.partitions)]
        exclusive = not taken.isdisjoint(members)
        if states:
            idle = 0 if exclusive else states.count("idle")
            found.append(Block(name, len(states), idle, states.count("drained"), exclusive))
    return found


def capacity(found: Collection[Block], size: int | None) -> dict[str, Any]:
    """How many segments fit. One never spans blocks, so what is left over in each is of no use."""
    if not size:
        return {"blocks": [asdict(block) for block in found]}
    whole = [block.idle // size for block in found]
    return {
        "size": size,
        "blocks": [{**asdict(block), "segments": count} for block, count in zip(found, whole, strict=True)],
        "usable_blocks": sum(count > 0 for count in whole),
        "segments": sum(whole),
        "nodes": sum(whole) * size,
    }
