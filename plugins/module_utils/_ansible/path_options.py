"""Options that name the controller's files: where they are in the arguments, and how a shipped module gets them."""

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

KeyPath = tuple[str | int, ...]

_PACKED = "slipway-files:"


def texts_at(arguments: Any, options: Sequence[str]) -> list[tuple[Any, KeyPath]]:
    """Each text under these dotted options, as its container and its key path. `*` is any key; lists are entered."""
    return [found for option in options for found in _texts(arguments, option.split("."), ())]


def _texts(node: Any, keys: Sequence[str], at: KeyPath) -> Iterator[tuple[Any, KeyPath]]:
    children: list[tuple[Any, Sequence[str]]] = []
    if isinstance(node, list):
        children = [(index, keys) for index in range(len(node))]
    elif isinstance(node, dict) and keys:
        children = [(key, keys[1:]) for key in node if keys[0] in ("*", key)]
    for key, rest in children:
        if node[key] and isinstance(node[key], str) and not rest:
            yield node, (*at, key)
        else:
            yield from _texts(node[key], rest, (*at, key))


def packed(path: str, files: Mapping[str, bytes]) -> str:
    """A path and the files under it as one text, which takes the path's place, so that a module needs no more options.

    It has no comma, at which Ansible would split a text that is given for a list.
    """
    parts = [os.fsencode(path), *(part for name, data in files.items() for part in (os.fsencode(name), data))]
    return _PACKED + ":".join(base64.b64encode(part).decode() for part in parts)


def unpack(arguments: Any, options: Sequence[str], root: str) -> None:
    """Writes the packed files under `root`, and points the arguments at them."""
    for container, (*_, key) in texts_at(arguments, options):
        if container[key].startswith(_PACKED):
            path, *files = map(base64.b64decode, container[key].removeprefix(_PACKED).split(":"))
            for name, data in zip(files[::2], files[1::2], strict=True):
                file = Path(root + os.fsdecode(name))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
            container[key] = root + os.fsdecode(path)
