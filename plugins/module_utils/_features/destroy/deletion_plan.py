"""Which of a cluster's objects go and which stay, and the order that spares what stays.

Helm deletes whatever its manifest lists, and Kubernetes whatever a deleted object owns. So neither decides here: an
object that owns something kept is deleted without its dependents, and those that are not kept follow one by one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact
from ..._core.tree import dig
from ..._kubernetes.deletion_guard import holds_key
from ..._platforms.kind_registry import DATABASE_KINDS

CLAIMS, KEYS = "claims", "keys"
_DATA_KINDS = ("PersistentVolumeClaim", *DATABASE_KINDS)


@dataclass(frozen=True)
class DeletionPlan:
    """The objects to delete, in order, and those with data or keys that are `kept` or `purged`.

    Each kept one comes with the `slipway_purge` value that would delete it. `staying` also has what those own.
    """

    removals: Mapping[Ref, bool]
    """Whether each is deleted without its dependents."""
    kept: Sequence[tuple[str, Object]]
    purged: Sequence[Object]
    staying: Collection[Ref]

    def changes(self) -> tuple[Change, ...]:
        impacts = dict.fromkeys(map(Ref.of, self.purged), Impact.DESTROYS_DATA)
        return tuple(Change(Action.DELETE, ref, impact=impacts.get(ref, Impact.DISRUPTIVE)) for ref in self.removals)

    def with_earlier(self, earlier: Mapping[Ref, bool]) -> list[tuple[Ref, bool]]:
        """The removals, merged with a killed run's list. Where the two differ, this plan wins."""
        return [(ref, orphan) for ref, orphan in {**earlier, **self.removals}.items() if ref not in self.staying]


def plan_deletion(
    roots: Sequence[Object],
    candidates: Iterable[Object],
    categories: Mapping[Ref, str],
    purges: Callable[[str, Object], bool],
) -> DeletionPlan:
    """Plans the deletion of `roots`, in their order, and of those `candidates` that they own.

    `categories` names more objects to keep, each with the `slipway_purge` value that would delete it.
    """
    owned: dict[str, list[Object]] = defaultdict(list)
    for obj in candidates:
        for owner in dig(obj, "metadata", "ownerReferences", default=[]):
            owned[owner["uid"]].append(obj)

    def with_dependents(tops: Iterable[Object]) -> dict[Ref, Object]:
        found: dict[Ref, Object] = {}
        pending = list(tops)[::-1]
        while pending:
            if (ref := Ref.of(obj := pending.pop())) not in found:
                found[ref] = obj
                pending += owned[obj["metadata"]["uid"]]
        return found

    # Owners first, or they would make their dependents again.
    dependents = with_dependents(child for obj in roots for child in owned[obj["metadata"]["uid"]])
    members = with_dependents(sorted(roots, key=lambda obj: Ref.of(obj) in dependents))
    data = [(category, obj) for ref, obj in members.items() if (category := categories.get(ref) or _category(obj))]
    kept = [(category, obj) for category, obj in data if not purges(category, obj)]
    purged = [obj for category, obj in data if purges(category, obj)]
    staying = with_dependents(obj for _, obj in kept).keys() - map(Ref.of, purged)
    going = {ref: obj for ref, obj in members.items() if ref not in staying}
    removals = {ref: not staying.isdisjoint(with_dependents([obj])) for ref, obj in going.items()}
    return DeletionPlan(removals, kept, purged, staying)


def _category(obj: Object) -> str:
    return CLAIMS if obj["kind"] in _DATA_KINDS else KEYS if holds_key(obj) else ""
