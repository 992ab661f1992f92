"""Which nodes to drain, replace and resume next, and which jobs to requeue. Each look is judged afresh."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..._config.description.upgrade import Requeue
from ..._slurm.state import Job, Node

REASON = "slipway: upgrade since "
"""The time that follows lets a later run know how long the node has drained."""


@dataclass(frozen=True)
class Member:
    """A worker's pod and its node. `going` says that the pod is being deleted, and `jobs` are those that hold it.

    `chosen` is when the node was picked to be replaced, by this collection or by an operator that rolls by itself.
    """

    name: str
    uid: str
    outdated: bool
    ready: bool
    going: bool = False
    node: Node | None = None
    jobs: tuple[Job, ...] = ()
    chosen: datetime | None = None
    image: str = ""

    @property
    def works(self) -> bool:
        return self.ready and not self.going and bool(self.node and self.node.usable)

    @property
    def idle(self) -> bool:
        return not self.jobs and not (self.node and self.node.busy)

    @property
    def invalid(self) -> bool:
        """It has registered with less than its node's record says."""
        return bool(self.node and "INVALID_REG" in self.node.states)

    @property
    def arriving(self) -> bool:
        """Its replacement has begun, and does not work yet."""
        return self.going or not (self.outdated or self.works)


@dataclass(frozen=True)
class Group:
    """`image` is what its new pods run, and `budget` how many of its nodes may be out at once."""

    name: str
    image: str
    count: int
    budget: int
    members: Sequence[Member]

    @property
    def arriving(self) -> int:
        return max(self.count - len(self.members), 0) + sum(each.arriving for each in self.members)

    @property
    def outdated(self) -> list[Member]:
        return [each for each in self.members if each.outdated and not each.going]


def budget(limit: str, count: int) -> int:
    return max(1, math.ceil(int(limit[:-1]) * count / 100) if limit.endswith("%") else int(limit))


def drained_at(node: Node | None) -> datetime | None:
    """When an upgrade drained the node, if one did."""
    if not node or not node.drained or not node.reason.startswith(REASON):
        return None
    try:
        return datetime.strptime(node.reason.removeprefix(REASON), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:  # Somebody has edited the reason, which makes the drain theirs.
        return None


def proven(groups: Sequence[Group]) -> set[str]:
    """The images on which a new node works."""
    return {group.image for group in groups if any(each.works and not each.outdated for each in group.members)}


@dataclass
class Moves:
    drain: list[str] = field(default_factory=list)
    replace: list[str] = field(default_factory=list)


def next_moves(groups: Sequence[Group], *, new_images: bool, proven_images: bool, only_broken: bool) -> Moves:
    """Until an image is proven, one node among all its groups is out. The flags say which nodes may be picked.

    A node is replaced only on a look that shows it drained and without jobs, so never on the look that drains it.
    """
    moves, good = Moves(), proven(groups)
    out = {group.name: group.arriving + sum(bool(each.chosen) for each in group.outdated) for group in groups}
    trying: Counter[str] = Counter()
    for group in groups:
        trying[group.image] += out[group.name]
        moves.replace += [each.name for each in group.outdated if each.chosen and each.idle]
    waiting = [(group, each) for group in groups for each in group.outdated if not each.chosen]
    for group, member in sorted(waiting, key=lambda pair: _cost(pair[1])):
        if group.image in good:
            has_room = proven_images and out[group.name] < group.budget
        else:
            has_room = new_images and not trying[group.image]
        closed = not member.node or member.node.drained
        unfit = member.works if only_broken else _poor_canary(groups, good, group, member)
        if not has_room or unfit or (closed and not member.idle):
            continue
        (moves.replace if closed else moves.drain).append(member.name)
        out[group.name] += 1
        trying[group.image] += 1
    return moves


def reserved_moves(groups: Sequence[Group], reserved: Collection[str], moves: Moves, *, proven_images: bool) -> Moves:
    """`moves`, and the idle nodes among `reserved` to replace besides.

    These take no jobs as it is, so no budget applies. Until an image is proven, only one node gets it.
    """
    good, replace = proven(groups), list(moves.replace)
    trying = {each.image for each in groups if each.arriving or any(one.name in replace for one in each.members)}
    free = [(group, each) for group in groups for each in group.outdated if each.name in reserved and each.idle]
    for group, member in sorted(free, key=lambda pair: _cost(pair[1])):
        has_room = proven_images if group.image in good else group.image not in trying
        if has_room and member.name not in replace and not _poor_canary(groups, good, group, member):
            replace.append(member.name)
            trying.add(group.image)
    return Moves([name for name in moves.drain if name not in replace], replace)


def _poor_canary(groups: Sequence[Group], good: Collection[str], group: Group, member: Member) -> bool:
    """A broken node would fail on any image, so it tries an unproven one only if no working node can."""
    if member.works or group.image in good:
        return False
    return any(one.works for each in groups if each.image == group.image for one in each.outdated)


def _cost(member: Member) -> tuple[float, bool, bool, str]:
    """The node that is free soonest. One that an admin drained may be faulty, and so makes a poor canary."""
    wait = max((job.seconds_left for job in member.jobs), default=-1 if member.idle else 0)
    return wait, member.works, member.works and bool(member.node and member.node.drained), member.name


def due(policy: Requeue, groups: Sequence[Group], qos: Mapping[str, str], now: datetime) -> list[Job]:
    """`qos` has the QoS of each job that Slurm can requeue, by ID; no other job is ever due."""

    def jobs() -> Iterator[Job]:
        for member in (each for group in groups for each in group.outdated):
            if member.chosen:
                overdue = policy.after is not None and (now - member.chosen).total_seconds() >= policy.after
                for job in (each for each in member.jobs if each.id in qos):
                    if overdue or qos[job.id] in policy.qos or set(job.partitions) & set(policy.partitions):
                        yield job

    return list(dict.fromkeys(jobs()))
