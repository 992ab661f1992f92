"""Files of the controller: finding those that a task reads, and writing those that it returns."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..module_utils._ansible.task import File, Params
from ..module_utils._clients import output_files
from ..module_utils._core.findings import Failure, Id, blocker
from ..module_utils._core.quoting import is_content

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


def refuse_content(arguments: Params, patterns: Sequence[str]) -> None:
    """A file's content in the place of its path, which the error of whatever opened it would quote."""
    for pattern in patterns:
        for holder, place in _places(arguments, pattern.split("."), ()):
            text = holder[place[-1]]
            if "://" not in text.partition(" ")[0] and is_content(text) and not os.path.exists(text):  # noqa: PTH110
                option = ".".join(map(str, place)).replace("description.", "slipway_", 1)
                reason = "This is the content of a file, where its path is needed."
                raise Failure(blocker(Id.INVALID_ARGUMENT, option, reason, "Save it in a file, and give that path."))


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
                    raise Failure(blocker(Id.INPUT_TOO_LARGE, str(top), reason, "Name a smaller file or folder."))
                files[str(path)] = base64.b64encode(path.read_bytes()).decode()
            except OSError as error:
                reason = f"The file cannot be read: {error.strerror}."
                raise Failure(blocker(Id.FILE_UNREADABLE, str(path), reason, "Make it readable.")) from None
    return {"places": list(found), "files": files}


def _files_under(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        yield from (Path(folder, name) for name in names)


@dataclass(frozen=True)
class Write:
    """What a task does to one file. Where there is no file, `before` or `after` is None."""

    path: Path
    before: bytes | None
    after: bytes | None
    report: bool = False
    copy: Path | None = None
    """Where the present content goes, because no run wrote it."""

    @property
    def is_change(self) -> bool:
        return not self.report and self.before != self.after

    def diff(self) -> dict[str, str]:
        """What somebody else wrote may hold a password."""
        before = b"# Not shown, since no run wrote it.\n" if self.copy else self.before or b""
        sides = {"before": before.decode(errors="replace"), "after": (self.after or b"").decode()}
        return {"before_header": str(self.path), "after_header": str(self.path), **sides}

    def apply(self) -> None:
        if self.copy:
            output_files.set_aside(self.path, self.copy)
        if self.after is None:
            output_files.remove(self.path)
            return
        if self.before != self.after:
            output_files.replace(self.path, self.after)
        if not self.report:
            output_files.remember(self.path, self.after)


def write(files: Sequence[File], *, check_mode: bool) -> list[Write]:
    """Write the files that differ; in check mode, only the reports. If one is refused, none is written."""
    wanted = {Path(file.path).expanduser(): file for file in files}
    writes = {path: _planned(path, file.content.encode(), file.report) for path, file in wanted.items()}
    if edited := [path for path, file in wanted.items() if file.keep_edits and writes[path].copy]:
        reason = "The file exists, and is not as adopt last wrote it."
        fix = "Choose another slipway_output_dir, or set slipway_adopt_overwrite to true, which keeps a copy."
        raise Failure(*(blocker(Id.FILE_EDITED, str(path), reason, fix) for path in edited))
    for folder in {path.parent for path, file in wanted.items() if file.whole_folder}:
        writes |= {path: _planned(path, None) for path in output_files.remembered_in(folder) if path not in wanted}
    for each in writes.values():
        if each.report or not check_mode:
            each.apply()
    return list(writes.values())


def _planned(path: Path, after: bytes | None, report: bool = False) -> Write:
    before = output_files.content_of(path)
    edited = not report and before != after and output_files.is_edited(path)
    return Write(path, before, after, report, output_files.free_name(path, "bak") if edited else None)
