"""Finds the controller's files that a task reads, and writes those that it returns."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..module_utils._ansible.path_options import KeyPath, packed, texts_at
from ..module_utils._ansible.task import File, Params
from ..module_utils._clients.output_files import FileChange, plan_file, written_earlier
from ..module_utils._core.findings import Failure, Id, blocker
from ..module_utils._core.quoting import is_content

MAX_SHIPPED_BYTES = 32 * 2**20


def resolve(arguments: Params, options: Sequence[str], folders: Sequence[Path]) -> dict[KeyPath, Path]:
    """Makes absolute, in place, each path that exists in one of `folders`, and returns those by their key paths."""
    found = {}
    for container, at in texts_at(arguments, options):
        candidates = (folder / os.path.expanduser(container[at[-1]]) for folder in folders)  # noqa: PTH111
        # Unlike pathlib's, these functions take any text, however long or odd.
        if path := next((each for each in candidates if os.path.exists(each)), None):  # noqa: PTH110
            container[at[-1]] = os.path.normpath(path)
            found[at] = Path(container[at[-1]])
    return found


def refuse_content(arguments: Params, options: Sequence[str]) -> None:
    """Refuses a file's content in the place of its path, which the error of whatever opened it would quote."""
    for container, at in texts_at(arguments, options):
        text = container[at[-1]]
        if "://" not in text.partition(" ")[0] and is_content(text) and not os.path.exists(text):  # noqa: PTH110
            option = ".".join(map(str, at)).replace("description.", "slipway_", 1)
            reason = "This is the content of a file, where its path is needed."
            raise Failure(blocker(Id.INVALID_ARGUMENT, option, reason, "Save it in a file, and give that path."))


def pack(arguments: Params, options: Sequence[str], found: Collection[KeyPath]) -> None:
    """Replaces each path that `resolve` found by its files, for a module that runs elsewhere."""
    size = 0
    for container, at in (each for each in texts_at(arguments, options) if each[1] in found):
        top, files = container[at[-1]], {}
        for path in _files_under(Path(top)):
            try:
                size += path.stat().st_size
                if size > MAX_SHIPPED_BYTES:
                    reason = f"The files to send to the host exceed {MAX_SHIPPED_BYTES // 2**20} MiB."
                    raise Failure(blocker(Id.INPUT_TOO_LARGE, top, reason, "Name a smaller file or folder."))
                files[str(path)] = path.read_bytes()
            except OSError as error:
                reason = f"The file cannot be read: {error.strerror}."
                raise Failure(blocker(Id.FILE_UNREADABLE, str(path), reason, "Make it readable.")) from None
        container[at[-1]] = packed(top, files)


def _files_under(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        yield from (Path(folder, name) for name in names)


def write(files: Sequence[File], *, check_mode: bool) -> list[FileChange]:
    """Writes the files that differ; in check mode, only the reports. If one is refused, none is written."""
    wanted = {Path(file.path).expanduser(): file for file in files}
    changes = {path: plan_file(path, file.content, report=file.report) for path, file in wanted.items()}
    if edited := [path for path, file in wanted.items() if file.keep_edits and changes[path].edited]:
        reason = "The file exists, and is not as adopt last wrote it."
        fix = "Choose another slipway_output_dir, or set slipway_adopt_overwrite to true, which keeps a copy."
        raise Failure(*(blocker(Id.FILE_EDITED, str(path), reason, fix) for path in edited))
    for folder in {path.parent for path, file in wanted.items() if file.whole_folder}:
        changes |= {path: plan_file(path, None) for path in written_earlier(folder) if path not in wanted}
    for each in changes.values():
        if each.report or not check_mode:
            each.apply()
    return list(changes.values())


def diff(change: FileChange) -> dict[str, str]:
    """The change for --diff, without what somebody else wrote, which may hold a password."""
    before, after = change.texts()
    return change.diff("# Not shown, since no run wrote it.\n" if change.edited else before, after)
