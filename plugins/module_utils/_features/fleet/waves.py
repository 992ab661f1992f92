"""The order in which a fleet's clusters are changed, and what those that share an operator must agree on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ..._core.findings import Finding, Id, blocker, note
from ..._core.wording import FEW, listed

CANARY = 0
NOT_REACHED = Id.NOT_REACHED


@dataclass(frozen=True)
class Member:
    """One cluster. `rank` is CANARY or its `slipway_wave`, and `size` its `slipway_wave_size`.

    `operator` names the operator that it uses, within its Kubernetes; it is empty where that is not known. `wishes` has
    what it wants of each release of that operator which it manages, and `pending` says that it would change one.
    """

    name: str
    rank: int = 1
    size: str = ""
    operator: str = ""
    wishes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    pending: bool = False


def waves(members: Sequence[Member]) -> list[list[str]]:
    """By rank, and within a rank in the order given. An operator's first installer goes before its other users."""
    found: list[list[str]] = []
    installed: set[str] = set()
    for _, group in groupby(sorted(members, key=lambda each: each.rank), key=lambda each: each.rank):
        waiting = list(group)
        size = min(_size(each.size, len(waiting)) for each in waiting)
        while waiting:
            installers = {each.operator: each for each in reversed(waiting) if each.pending}
            free = [
                each for each in waiting if each.operator in installed or installers.get(each.operator, each) is each
            ]
            wave = free[:size]
            installed.update(each.operator for each in wave if each.pending)
            found.append([each.name for each in wave])
            waiting = [each for each in waiting if each.name not in found[-1]]
    return found


def _size(size: str, clusters: int) -> int:
    """A percentage rounds down, as Ansible's `serial` does."""
    return max(clusters * int(size[:-1]) // 100, 1) if size.endswith("%") else int(size or clusters)


def conflicts(members: Sequence[Member]) -> Iterator[tuple[str, Finding]]:
    """For each cluster that wants a shared release otherwise than another does."""
    releases: dict[tuple[str, str], dict[str, Mapping[str, str]]] = defaultdict(dict)
    for member in members:
        for release, wish in member.wishes.items():
            releases[member.operator, release][member.name] = wish
    for (_, release), wishes in releases.items():
        for name, wish in wishes.items():
            if rivals := [other for other, theirs in wishes.items() if theirs != wish]:
                keys = {key for other in rivals for key, _ in wish.items() ^ wishes[other].items()}
                reason = (
                    f"This cluster shares the release {release} with {listed(rivals, FEW)}, and wants another"
                    f" {listed(sorted(keys), FEW)}."
                )
                fix = "Describe it alike for all of them, or set slipway_operator.manage to false for all but one."
                yield name, blocker(Id.OPERATOR_CONFLICT, "slipway_operator", reason, fix)


def not_reached(culprits: Sequence[str], wave: int) -> Finding:
    """`wave` is the one that failed, or 0 for a mistake in the inventory."""
    where = f"Wave {wave} failed at" if wave else "Nothing was started, because of the description of"
    reason = f"{where} {listed(culprits, FEW)}. This cluster was left as it is."
    return note(NOT_REACHED, "slipway_wave", reason, "Correct that and run again, or leave it out with --limit.")
