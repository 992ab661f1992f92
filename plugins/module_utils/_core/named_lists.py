"""A merge of raw values in which lists of named items merge item by item, as in Kubernetes' strategic merge patch.

An item with `$patch: delete` removes the item of that name, and one with `$patch: replace` takes its place. The item
`{$patch: replace}` alone makes the list replace the one below it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

DIRECTIVE = "$patch"
REPLACE_LIST = {DIRECTIVE: "replace"}

Path = tuple[str, ...]
_Key = tuple[str, ...]

# By the list's field, the keys that identify an item. In every other list that is `name`.
_IDENTITY = {
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
    "additionalMounts": ("path",),
    "hostAliases": ("ip",),
    "tolerations": ("key", "effect"),
    "matchExpressions": ("key",),
    "matchFields": ("key",),
    "topologySpreadConstraints": ("topologyKey", "whenUnsatisfiable"),
}
# Their operator decides which other keys they may have, so a mix of two items could be invalid.
_WHOLE_ITEMS = ("tolerations", "matchExpressions", "matchFields")
_TERMS = "nodeSelectorTerms"


class MergeProblem(Enum):
    BAD_DIRECTIVE = auto()
    NO_NAME = auto()
    NOTHING_TO_DELETE = auto()
    NULL_LIST = auto()
    DROPPED = auto()


class MergeRemark(NamedTuple):
    """A problem of a merge, with the `items` that it is about."""

    problem: MergeProblem
    path: Path
    items: tuple[str, ...] = ()


@dataclass
class Merge:
    """One merge, with what it noticed. Without `by_name`, every list replaces the one below it."""

    by_name: bool = True
    remarks: list[MergeRemark] = field(default_factory=list)

    def maps(self, base: Mapping[str, Any], layer: Mapping[str, Any], path: Path = ()) -> dict[str, Any]:
        """The merged maps, as a copy. A null stays, since it tells Helm to drop a default."""
        if DIRECTIVE in layer:
            self.remarks.append(MergeRemark(MergeProblem.BAD_DIRECTIVE, path))
        given = {key: self._value(base.get(key), value, (*path, key)) for key, value in _plain(layer).items()}
        return {**base, **given}

    def _value(self, below: Any, value: Any, path: Path) -> Any:
        items = list(below) if isinstance(below, list | tuple) else []
        if isinstance(value, Mapping):
            return self.maps(below if isinstance(below, Mapping) else {}, value, path)
        if isinstance(value, list):
            return self._list(items, value, path)
        if value is None and self.by_name and _all_named(items, path[-1]):
            self.remarks.append(MergeRemark(MergeProblem.NULL_LIST, path, _labels(items, path[-1])))
        return value

    def _list(self, below: list[Any], given: list[Any], path: Path) -> list[Any]:
        name, items = path[-1], [each for each in given if each != REPLACE_LIST]
        if REPLACE_LIST in given:
            return self._items([], items, path)
        if self.by_name and name == _TERMS and len(below) == 1 and items:
            # Terms are alternatives, so each must keep what the description requires.
            return [self._value(below[0], each, path) for each in items]
        if self.by_name and _all_named(below, name):
            if not all(_key(each, name) for each in items):
                self.remarks.append(MergeRemark(MergeProblem.NO_NAME, path, _IDENTITY.get(name, ("name",))[:1]))
            return self._items(below, items, path)
        merged = self._items([], items, path)
        kept = _labels(merged, name)
        if dropped := tuple(each for each in _labels(below, name) if each not in kept):
            self.remarks.append(MergeRemark(MergeProblem.DROPPED, path, dropped))
        return merged

    def _items(self, below: list[Any], given: list[Any], path: Path) -> list[Any]:
        """The merged items, old ones in place and new ones last. A layer that names them all gives the order too."""
        places: dict[_Key | None, list[int]] = {}
        for index, item in enumerate(below):
            places.setdefault(_key(item, path[-1]), []).append(index)
        results: list[tuple[int | None, list[Any]]] = []
        for item in given:
            matching = places.get(_key(item, path[-1]))
            place = matching.pop(0) if matching else None
            results.append((place, list(self._item(None if place is None else below[place], item, path))))
        changed = {place: items for place, items in results if place is not None}
        if len(changed) == len(below):
            return [item for _, items in results for item in items]
        kept = (item for index, old in enumerate(below) for item in changed.get(index, [old]))
        return [*kept, *(item for place, items in results if place is None for item in items)]

    def _item(self, old: Mapping[str, Any] | None, item: Any, path: Path) -> Iterator[Any]:
        if not isinstance(item, Mapping):
            yield item
            return
        directive, new = item.get(DIRECTIVE), _plain(item)
        if DIRECTIVE in item and not (directive in ("delete", "replace") and _key(item, path[-1])):
            self.remarks.append(MergeRemark(MergeProblem.BAD_DIRECTIVE, path))
        elif directive == "delete":
            if old is None:
                self.remarks.append(MergeRemark(MergeProblem.NOTHING_TO_DELETE, path, _labels([item], path[-1])))
        else:
            base = {} if old is None or directive or _is_another(old, new, path[-1]) else old
            merged = self.maps(base, new, path)
            yield {key: value for key, value in merged.items() if value is not None or key not in base}


def _plain(item: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key != DIRECTIVE}


def _key(item: Any, list_name: str) -> _Key | None:
    if not isinstance(item, Mapping):
        return None
    parts = tuple(str(item.get(key) or "") for key in _IDENTITY.get(list_name, ("name",)))
    if list_name == "tolerations":  # One with no key tolerates every taint.
        return parts if _plain(item) else None
    return (parts[0].rstrip("/") or parts[0], *parts[1:]) if parts[0] else None


def _all_named(items: Sequence[Any], list_name: str) -> bool:
    return bool(items) and all(_key(each, list_name) for each in items)


def _labels(items: Sequence[Any], list_name: str) -> tuple[str, ...]:
    return tuple(":".join(filter(None, _key(each, list_name) or (str(each),))) for each in items)


def _is_another(old: Mapping[str, Any], new: Mapping[str, Any], list_name: str) -> bool:
    """Whether the new item shares only its identity with the old, whose other keys would then make it invalid."""
    if list_name == "volumeMounts":
        return bool(new.get("name", old.get("name")) != old.get("name"))
    return list_name in _WHOLE_ITEMS or (list_name in ("volumes", "env") and not new.keys() <= old.keys())


def layer_for(base: Sequence[Any], wanted: list[Any], list_name: str) -> list[Any]:
    """The shortest list that, merged over `base`, gives exactly `wanted`."""
    for candidate in ([each for each in wanted if each not in base], wanted):
        merge = Merge()
        if merge.maps({list_name: base}, {list_name: candidate}) == {list_name: wanted} and not merge.remarks:
            return candidate
    return [dict(REPLACE_LIST), *wanted]
