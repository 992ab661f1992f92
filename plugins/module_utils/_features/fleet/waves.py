"""The order in which a fleet's clusters are changed, and what those that share an operator must agree on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ..._core.findings import Finding, Id, blocker, note
from ..._core.wording import FEW, listed

CANARY = 0


@dataclass(frozen=True)
class FleetMember:
    """One cluster. `rank` is CANARY or its `slipway_wave`, and `size` its `slipway_wave_size`.

    `operator` names the operator that it uses, within its Kubernetes, if that is known. `requirements` has its
    settings for each release of that operator which it manages, and `pending` says that it would change one.
    """

    name: str
    rank: int = 1
    size: str = ""
    operator: str = ""
    requirements: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    pending: bool = False


def waves(members: Sequence[FleetMember]) -> list[list[str]]:
    """The hosts of each wave: by rank, then as given. An operator's first installer goes before its other users."""
    found: list[list[str]] = []
    installed: set[str] = set()
    for _, group in groupby(sorted(members, key=lambda each: each.rank), key=lambda each: each.rank):
        waiting = list(group)
        size = min(_size(each.size, len(waiting)) for each in waiting)
        while waiting:
            pending = (each for each in reversed(waiting) if each.pending and each.operator not in installed)
            installers = {each.operator: each for each in pending}
            wave = [each for each in waiting if installers.get(each.operator, each) is each][:size]
            installed.update(each.operator for each in wave if each.pending)
            found.append([each.name for each in wave])
            waiting = [each for each in waiting if each.name not in found[-1]]
    return found


def _size(size: str, clusters: int) -> int:
    """The number of clusters in a wave. A percentage rounds down, as Ansible's `serial` does."""
    return max(clusters * int(size[:-1]) // 100, 1) if size.endswith("%") else int(size or clusters)


def conflicts(members: Sequence[FleetMember]) -> Iterator[tuple[str, Finding]]:
    """A blocker for each cluster that describes a shared release differently from another."""
    releases: dict[tuple[str, str], dict[str, Mapping[str, str]]] = defaultdict(dict)
    for member in members:
        for release, required in member.requirements.items():
            releases[member.operator, release][member.name] = required
    for (_, release), requirements in releases.items():
        for name, required in requirements.items():
            if others := [other for other, theirs in requirements.items() if theirs != required]:
                keys = {key for other in others for key, _ in required.items() ^ requirements[other].items()}
                reason = (
                    f"This cluster shares the release {release} with {listed(others, FEW)}, and wants another"
                    f" {listed(sorted(keys), FEW)}."
                )
                fix = "Describe it alike for all of them, or set slipway_operator.manage to false for all but one."
                yield name, blocker(Id.OPERATOR_CONFLICT, "slipway_operator", reason, fix)


def not_reached(failed: Sequence[str], wave: int) -> Finding:
    """The note for a cluster that was not started. `wave` is the one that failed, or 0 for a wrong description."""
    where = f"Wave {wave} failed at" if wave else "Nothing was started, because of the description of"
    reason = f"{where} {listed(failed, FEW)}. This cluster was left as it is."
    return note(Id.NOT_REACHED, "slipway_wave", reason, "Correct that and run again, or leave it out with --limit.")
