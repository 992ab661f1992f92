"""Compares a wanted object with a live one, without asking the server.

A True here proves that nothing differs. A False proves nothing, since the server fills in defaults and rewrites
quantities: the caller then asks it, by a dry run.
"""

import json
from collections.abc import Iterator
from typing import Any

from .._core.masking import LAST_APPLIED, masked
from .._core.objects import Object, Ref
from .._core.plan import Action, Change
from .._core.tree import dig

FieldPath = tuple[str, ...]

_BOOKKEEPING = ("managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink")


def without_server_fields(obj: Object) -> Object:
    """The object without its status and the server's bookkeeping."""
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    annotations = {key: text for key, text in (metadata.pop("annotations", None) or {}).items() if key != LAST_APPLIED}
    if annotations:
        metadata["annotations"] = annotations
    return {**{key: value for key, value in obj.items() if key != "status"}, "metadata": metadata}


def change_between(ref: Ref, before: Object | None, after: Object | None, detail: str = "") -> Change:
    """The change as it may be shown: no bookkeeping, and no Secret's values.

    A null that a chart left in a custom resource goes too, or its absence from a dry run would pass for a change.
    """
    before, after = without_nulls(before), without_nulls(after)
    action = Action.UPDATE if before and after else Action.CREATE if after else Action.DELETE
    shown_before = masked(without_server_fields(before)) if before else None
    shown_after = masked(without_server_fields(after), before) if after else None
    return Change(action, ref, shown_before, shown_after, detail=detail)


def covers(live: Any, wanted: Any, *, merged_lists: bool = False) -> bool:
    """Whether `live` holds all that `wanted` says. With `merged_lists`, named list items may hold more as well."""
    if isinstance(wanted, dict):
        live = {} if live is None else live
        given = ((key, value) for key, value in wanted.items() if value is not None)
        return isinstance(live, dict) and all(covers(live.get(key), it, merged_lists=merged_lists) for key, it in given)
    if merged_lists and _named(wanted) and _named(live) and len(live) == len(wanted):
        return all(covers(has, wants, merged_lists=True) for has, wants in zip(live, wanted, strict=True))
    return _same(live, wanted) or (live is None and wanted == [])


def is_built_in(obj: Object) -> bool:
    group = obj["apiVersion"].rpartition("/")[0]
    return "." not in group or group.endswith(".k8s.io")


def is_applied(live: Object, wanted: Object, manager: str) -> bool:
    """Whether `manager` applied exactly the fields of `wanted`, and they still have its values."""
    fields = applied_fields(live, manager, wanted["apiVersion"])
    if fields is None:
        return False
    metadata = {key: value for key, value in wanted["metadata"].items() if key not in ("name", "namespace")}
    body = {key: value for key, value in wanted.items() if key not in ("apiVersion", "kind", "metadata")}
    return _owns(fields, live, {**body, "metadata": metadata} if metadata else body)


def applied_fields(live: Object, manager: str, api_version: str) -> Object | None:
    for entry in dig(live, "metadata", "managedFields", default=[]):
        writer = (entry.get("manager"), entry.get("operation"), entry.get("apiVersion"))
        if writer == (manager, "Apply", api_version) and not entry.get("subresource"):
            return dict(entry.get("fieldsV1", {}))
    return None


def _owns(fields: Object, live: Any, wanted: Any) -> bool:
    """Whether `fields` are those of `wanted`. In FieldsV1, "f:NAME" is a map's key, and "k:{JSON}" a list's item."""
    members = {key: below for key, below in fields.items() if key != "."}
    if not members:  # Owned as a whole.
        return _same(live, wanted)
    if isinstance(wanted, dict) and isinstance(live, dict):
        return set(members) == {f"f:{key}" for key in wanted} and all(
            _owns(members[f"f:{key}"], live.get(key), value) for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(live, list) and len(members) == len(wanted) == len(live):
        if all(key.startswith("k:") for key in members):
            keyed = [(json.loads(key[2:]), below) for key, below in members.items()]
            return all(
                any(covers(has, key) and _owns(below, has, wants) for key, below in keyed)
                for has, wants in zip(live, wanted, strict=True)
            )
        return _same(live, wanted)
    return False


def _same(left: Any, right: Any) -> bool:
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _named(items: Any) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(it, dict) and "name" in it for it in items)


def without_nulls(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: without_nulls(value) for key, value in tree.items() if value is not None}
    return [without_nulls(item) for item in tree] if isinstance(tree, list) else tree


def without_dropped(live: Any, old: Any, new: Any) -> Any:
    """`live` less the keys and named items that `old` had and `new` has not, as a three-way merge removes them."""
    if isinstance(live, dict) and isinstance(old, dict) and isinstance(new, dict):
        kept = {key: value for key, value in live.items() if key in new or key not in old}
        return {key: without_dropped(value, old.get(key), new.get(key)) for key, value in kept.items()}
    if _named(live) and _named(old) and _named(new):
        before, after = ({item["name"]: item for item in items} for items in (old, new))
        items = [item for item in live if item["name"] in after or item["name"] not in before]
        return [without_dropped(item, before.get(item["name"]), after.get(item["name"])) for item in items]
    return live


def without_path(tree: Any, path: FieldPath) -> Any:
    """`tree` less the field at `path`, in which `*` is any key or list item."""
    step, rest = path[0], path[1:]
    if isinstance(tree, list):
        chosen = [step in ("*", str(index)) for index in range(len(tree))]
        pairs = zip(tree, chosen, strict=True)
        return [item if not hit else without_path(item, rest) if rest else None for item, hit in pairs]
    if not isinstance(tree, dict):
        return tree
    if not rest:
        return {key: value for key, value in tree.items() if step not in ("*", key)}
    return {key: without_path(value, rest) if step in ("*", key) else value for key, value in tree.items()}


def differing_paths(left: Any, right: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    if isinstance(left, dict) and isinstance(right, dict):
        for key in {**left, **right}:
            if key in left and key in right:
                yield from differing_paths(left[key], right[key], (*path, key))
            else:
                yield (*path, key)
    elif isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        for index, pair in enumerate(zip(left, right, strict=True)):
            yield from differing_paths(pair[0], pair[1], (*path, str(index)))
    elif not _same(left, right):
        yield path


def changed_fields(change: Change) -> list[tuple[str, ...]]:
    return sorted(differing_paths(change.before, change.after)) if change.before and change.after else []
