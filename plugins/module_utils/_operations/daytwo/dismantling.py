"""Which of a cluster's objects go and which stay, and the order that spares what stays.

Helm deletes whatever its manifest lists, and Kubernetes whatever a deleted object owns. So neither decides here: an
object that owns something kept is deleted without its dependents, and those that are not kept follow one by one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..._model.deletion_guard import holds_key
from ..._model.objects import Object, Ref
from ..._model.tree import dig

CLAIMS, KEYS = "claims", "keys"
_DATA_KINDS = ("PersistentVolumeClaim", "MySQLCluster", "CWDBCluster")


@dataclass(frozen=True)
class Removal:
    ref: Ref
    orphan: bool = False


@dataclass(frozen=True)
class Dismantling:
    """`kept` pairs each object that stays with the word that would purge it. `purged` are removals that lose data."""

    removals: Sequence[Removal]
    kept: Sequence[tuple[str, Object]]
    purged: Sequence[Object]


def treasure(obj: Object, keys: Iterable[Ref]) -> str:
    if obj["kind"] in _DATA_KINDS:
        return CLAIMS
    return KEYS if holds_key(obj) or Ref.of(obj) in keys else ""


def dismantle(
    roots: Sequence[Object], around: Iterable[Object], keys: Sequence[Ref], purges: Callable[[str, Object], bool]
) -> Dismantling:
    """`roots` are the cluster's own objects, in the order in which to delete them; `around` may be owned by them."""
    owned: dict[str, list[Object]] = defaultdict(list)
    for obj in around:
        for owner in dig(obj, "metadata", "ownerReferences", default=[]):
            owned[owner["uid"]].append(obj)
    kept: list[tuple[str, Object]] = []
    purged: list[Object] = []
    decided: set[str] = set()

    def visit(obj: Object) -> Iterator[Removal]:
        uid, word = obj["metadata"]["uid"], treasure(obj, keys)
        if uid in decided:
            return
        decided.add(uid)
        if word and not purges(word, obj):
            kept.append((word, obj))
            return
        if word:
            purged.append(obj)
        spared = len(kept)
        below = [removal for child in owned[uid] for removal in visit(child)]
        yield Removal(Ref.of(obj), orphan=len(kept) > spared)
        yield from below

    dependents = {child["metadata"]["uid"] for children in owned.values() for child in children}
    # Owners first, so that each sees which of its dependents stay.
    ordered = sorted(roots, key=lambda obj: obj["metadata"]["uid"] in dependents)
    return Dismantling([removal for obj in ordered for removal in visit(obj)], kept, purged)
