"""Finds, compares and copies values by their paths."""

from collections.abc import Mapping
from typing import Any, Final

Path = tuple[str, ...]
Key = str | Path
"""A path, or its dotted form where no part holds a dot."""

Values = dict[str, Any]

ABSENT: Final[Any] = object()
"""Not set at all. Helm tells this from null, which deletes a chart's default."""


def split(key: Key) -> Path:
    return tuple(filter(None, key.split("."))) if isinstance(key, str) else key


def dotted(key: Key) -> str:
    return ".".join(split(key))


def lookup(tree: Any, key: Key) -> Any:
    for part in split(key):
        if not isinstance(tree, Mapping) or part not in tree:
            return ABSENT
        tree = tree[part]
    return tree


def matches(tree: Any, pattern: Key) -> list[Path]:
    """The paths that exist and fit `pattern`, in which `*` stands for any one key."""
    found: list[tuple[Path, Any]] = [((), tree)]
    for part in split(pattern):
        found = [
            ((*path, name), node[name])
            for path, node in found
            if isinstance(node, Mapping)
            for name in (node if part == "*" else [part])
            if name in node
        ]
    return [path for path, _ in found]


def under(prefix: str, names: str) -> tuple[str, ...]:
    """The paths of these keys below one parent: `under("a", "b c")` is `("a.b", "a.c")`."""
    return tuple(f"{prefix}.{name}" for name in names.split())


def each(sections: str, names: str) -> tuple[str, ...]:
    """The paths of one key below each parent: `each("a b", "c")` is `("a.c", "b.c")`."""
    return tuple(key for section in sections.split() for key in under(section, names))


def is_empty(value: Any) -> bool:
    return value is ABSENT or value is None or value in ({}, [])


def same(one: Any, other: Any) -> bool:
    """Whether two values are equal. Unlike in Python, true is not 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def copied(value: Any) -> Any:
    """A copy that shares nothing, not even within itself: `deepcopy` would keep two aliases as one object."""
    if isinstance(value, Mapping):
        return {str(name): copied(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [copied(item) for item in value]
    return value
