"""Which of a cluster's objects go and which stay, and the order that spares what stays.

Helm deletes whatever its manifest lists, and Kubernetes whatever a deleted object owns. So neither decides here: an
object that owns something kept is deleted without its dependents, and those that are not kept follow one by one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.deletion_guard import holds_key

CLAIMS, KEYS = "claims", "keys"
DATABASE_KINDS = ("MySQLCluster", "CWDBCluster")
_DATA_KINDS = ("PersistentVolumeClaim", *DATABASE_KINDS)


@dataclass(frozen=True)
class Removal:
    ref: Ref
    orphan: bool = False


@dataclass(frozen=True)
class Dismantling:
    """`kept` pairs each treasure that stays with the word that would purge it, and `purged` are those that go.

    `staying` adds to the kept what they own, such as a database's server.
    """

    removals: Sequence[Removal]
    kept: Sequence[tuple[str, Object]]
    purged: Sequence[Object]
    staying: Collection[Ref]

    def with_earlier(self, earlier: Mapping[Ref, bool]) -> list[tuple[Ref, bool]]:
        """Each ref and its `orphan`, with what a killed run had listed. Today's word on an object counts."""
        merged = {**earlier, **{each.ref: each.orphan for each in self.removals}}
        return [(ref, orphan) for ref, orphan in merged.items() if ref not in self.staying]


def dismantle(
    roots: Sequence[Object], around: Iterable[Object], words: Mapping[Ref, str], purges: Callable[[str, Object], bool]
) -> Dismantling:
    """`roots` are the cluster's own objects, in the order in which to delete them; `around` may be owned by them.

    `words` names more objects to keep, each with the word that would purge it.
    """
    owned: dict[str, list[Object]] = defaultdict(list)
    for obj in around:
        for owner in dig(obj, "metadata", "ownerReferences", default=[]):
            owned[owner["uid"]].append(obj)

    def family(tops: Iterable[Object]) -> dict[Ref, Object]:
        found: dict[Ref, Object] = {}
        pending = list(tops)[::-1]
        while pending:
            if (ref := Ref.of(obj := pending.pop())) not in found:
                found[ref] = obj
                pending += owned[obj["metadata"]["uid"]]
        return found

    # Owners first, or they would make their dependents again.
    dependents = family(child for obj in roots for child in owned[obj["metadata"]["uid"]])
    members = family(sorted(roots, key=lambda obj: Ref.of(obj) in dependents))
    treasures = [(word, obj) for ref, obj in members.items() if (word := words.get(ref) or _word(obj))]
    kept = [(word, obj) for word, obj in treasures if not purges(word, obj)]
    purged = [obj for word, obj in treasures if purges(word, obj)]
    staying = family(obj for _, obj in kept).keys() - map(Ref.of, purged)
    removals = [
        Removal(ref, not staying.isdisjoint(family([obj]))) for ref, obj in members.items() if ref not in staying
    ]
    return Dismantling(removals, kept, purged, staying)


def _word(obj: Object) -> str:
    return CLAIMS if obj["kind"] in _DATA_KINDS else KEYS if holds_key(obj) else ""
