"""Reading and merging nested dictionaries."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any


def dig(tree: Any, *keys: str, default: Any = None) -> Any:
    """The value under `keys`, or `default` where the path ends early or leads to null."""
    for key in keys:
        if not isinstance(tree, Mapping):
            return default
        tree = tree.get(key)
    return default if tree is None else tree


def merge(base: Mapping[str, Any], *layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge maps at every depth. Anything else in a later layer, null included, replaces what was there."""
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            merged[key] = merge(below, value) if isinstance(below, Mapping) and isinstance(value, Mapping) else value
    return merged


def nested(keys: Sequence[str], value: object) -> dict[str, Any]:
    """The tree that holds only `value`, under `keys`."""
    return reduce(lambda inner, key: {key: inner}, reversed(keys[:-1]), {keys[-1]: value})


def pruned(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Drop nulls, empty lists and empty maps at every depth of maps. False, 0 and "" stay."""
    kept = {key: pruned(value) if isinstance(value, Mapping) else value for key, value in tree.items()}
    return {key: value for key, value in kept.items() if value not in (None, [], {}, ())}


def leaves(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is not a map with entries, and its path. A list is one leaf."""
    if isinstance(tree, Mapping) and (tree or not path):
        for key, value in tree.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, tree


def digest(tree: object) -> str:
    """A hash of the value. It is stored in fingerprints and journals, so it cannot change."""
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()[:12]
