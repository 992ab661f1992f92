"""Files of the controller: finding those that a task reads, and writing those that it returns."""

from __future__ import annotations

import base64
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..module_utils._model.findings import Failure, blocker
from ..module_utils._task import File, Params

Place = tuple[str | int, ...]

MAX_SHIPPED_BYTES = 32 * 2**20


def resolve(arguments: Params, patterns: Sequence[str], folders: Sequence[Path]) -> dict[Place, Path]:
    """Make absolute, in place, each path that exists in one of `folders`, and say where those are."""
    found = {}
    for pattern in patterns:
        for holder, place in list(_places(arguments, pattern.split("."), ())):
            candidates = (folder / os.path.expanduser(holder[place[-1]]) for folder in folders)  # noqa: PTH111
            # Unlike pathlib's, these functions take any text, however long or odd.
            if path := next((each for each in candidates if os.path.exists(each)), None):  # noqa: PTH110
                holder[place[-1]] = os.path.normpath(path)
                found[place] = Path(holder[place[-1]])
    return found


def _places(node: Any, keys: Sequence[str], place: Place) -> Iterator[tuple[Any, Place]]:
    """Each text that the keys lead to, as its container and its place. Lists are passed through."""
    children: list[tuple[Any, Sequence[str]]] = []
    if isinstance(node, list):
        children = [(index, keys) for index in range(len(node))]
    elif isinstance(node, dict) and keys:
        children = [(key, keys[1:]) for key in node if keys[0] in ("*", key)]
    for key, rest in children:
        if node[key] and isinstance(node[key], str) and not rest:
            yield node, (*place, key)
        else:
            yield from _places(node[key], rest, (*place, key))


def cargo(found: dict[Place, Path]) -> dict[str, Any]:
    """The files' content, for a module that runs elsewhere."""
    files = {}
    size = 0
    for top in found.values():
        for path in _files_under(top):
            try:
                size += path.stat().st_size
                if size > MAX_SHIPPED_BYTES:
                    reason = f"The files to send to the host exceed {MAX_SHIPPED_BYTES // 2**20} MiB."
                    raise Failure(blocker("input-too-large", str(top), reason, "Name a smaller file or folder."))
                files[str(path)] = base64.b64encode(path.read_bytes()).decode()
            except OSError as error:
                reason = f"The file cannot be read: {error.strerror}."
                raise Failure(blocker("file-unreadable", str(path), reason, "Make it readable.")) from None
    return {"places": list(found), "files": files}


def _files_under(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        yield from (Path(folder, name) for name in names)


def write(file: File, *, check_mode: bool) -> bytes | None:
    """Write the file if it differs, and return what it held before. A reader never sees half of it."""
    path = Path(file.path).expanduser()
    content = file.content.encode()
    try:
        before = path.read_bytes() if path.exists() else None
        if before != content and (file.report or not check_mode):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".slipway-") as folder:
                draft = Path(folder, path.name)
                draft.write_bytes(content)
                if before is not None:
                    draft.chmod(path.stat().st_mode)
                draft.replace(path)
    except OSError as error:
        reason = f"The file cannot be written: {error.strerror}."
        raise Failure(blocker("file-unwritable", file.path, reason, "Choose a folder that you may write to.")) from None
    return before
