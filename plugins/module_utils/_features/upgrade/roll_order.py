"""Which nodes a roll drains and replaces next. Each snapshot is judged afresh."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ..._cluster.nodes.workers import WorkerGroup, WorkerPod


def max_unavailable(limit: str, count: int) -> int:
    """How many of `count` nodes may be out at once, given a number or a percentage."""
    return max(1, math.ceil(int(limit[:-1]) * count / 100) if limit.endswith("%") else int(limit))


def proven(groups: Sequence[WorkerGroup]) -> set[str]:
    """The images on which a new node works."""
    return {group.image for group in groups if any(each.healthy and not each.outdated for each in group.workers)}


@dataclass
class RollActions:
    drain: list[str] = field(default_factory=list)
    replace: list[str] = field(default_factory=list)


def next_actions(
    groups: Sequence[WorkerGroup], *, new_images: bool, proven_images: bool, only_broken: bool
) -> RollActions:
    """The nodes to drain and to replace now. The flags say which nodes may be picked.

    Until an image is proven, one node among all its groups is out. A node is replaced only when a snapshot shows it
    drained and without jobs, so never at the moment that it is drained.
    """
    actions, good = RollActions(), proven(groups)
    out = {group.name: group.being_replaced + sum(bool(each.picked_at) for each in group.outdated) for group in groups}
    trying: Counter[str] = Counter()
    for group in groups:
        trying[group.image] += out[group.name]
        actions.replace += [each.name for each in group.outdated if each.picked_at and each.idle]
    waiting = [(group, each) for group in groups for each in group.outdated if not each.picked_at]
    for group, worker in sorted(waiting, key=lambda pair: _cost(pair[1])):
        if group.image in good:
            has_room = proven_images and out[group.name] < group.max_unavailable
        else:
            has_room = new_images and not trying[group.image]
        closed = not worker.node or worker.node.drained
        unfit = worker.healthy if only_broken else _poor_canary(groups, good, group, worker)
        if not has_room or unfit or (closed and not worker.idle):
            continue
        (actions.replace if closed else actions.drain).append(worker.name)
        out[group.name] += 1
        trying[group.image] += 1
    return actions


def with_reserved(
    groups: Sequence[WorkerGroup], reserved: Collection[str], actions: RollActions, *, proven_images: bool
) -> RollActions:
    """`actions`, and the idle nodes among `reserved` to replace besides.

    These take no jobs as it is, so max_unavailable does not apply. Until an image is proven, only one node gets it.
    """
    good, replace = proven(groups), list(actions.replace)
    trying = {each.image for each in groups if each.being_replaced or any(one.name in replace for one in each.workers)}
    free = [(group, each) for group in groups for each in group.outdated if each.name in reserved and each.idle]
    for group, worker in sorted(free, key=lambda pair: _cost(pair[1])):
        has_room = proven_images if group.image in good else group.image not in trying
        if has_room and worker.name not in replace and not _poor_canary(groups, good, group, worker):
            replace.append(worker.name)
            trying.add(group.image)
    return RollActions([name for name in actions.drain if name not in replace], replace)


def _poor_canary(groups: Sequence[WorkerGroup], good: Collection[str], group: WorkerGroup, worker: WorkerPod) -> bool:
    """Whether it is broken while a healthy node could try the unproven image. It would fail on any image."""
    if worker.healthy or group.image in good:
        return False
    return any(one.healthy for each in groups if each.image == group.image for one in each.outdated)


def _cost(worker: WorkerPod) -> tuple[float, bool, bool, str]:
    """A sort key by which the node that is free soonest comes first. One that an admin drained may be faulty."""
    wait = max((job.seconds_left for job in worker.jobs), default=-1 if worker.idle else 0)
    return wait, worker.healthy, worker.healthy and bool(worker.node and worker.node.drained), worker.name
