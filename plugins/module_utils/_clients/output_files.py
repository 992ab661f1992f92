"""Writes output files, and remembers their digests, so that a later run can tell whether somebody has edited them."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from .._core.findings import Failure, Finding, Id, blocker, warning

_DIGEST = ".slipway-sha256"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns an error of the file system into a finding."""
    try:
        yield
    except OSError as error:
        reason = f"The file cannot be written: {error.strerror}."
        raise Failure(
            blocker(Id.FILE_UNWRITABLE, str(path), reason, "Choose a folder that you may write to.")
        ) from None


def content_of(path: Path) -> bytes | None:
    with writing(path):
        return path.read_bytes() if path.exists() else None


def is_edited(path: Path) -> bool:
    """Whether there is a file, and it is not as a run last wrote it."""
    content = content_of(path)
    return content is not None and content_of(_digest_path(path)) != _digest(content)


def remembered_in(folder: Path) -> list[Path]:
    """The files that earlier runs wrote."""
    paths = (folder / each.name[1:].removesuffix(_DIGEST) for each in sorted(folder.glob(f".*{_DIGEST}")))
    return [path for path in paths if path.exists()]


def replace(path: Path, content: bytes, mode: int | None = None) -> None:
    """A reader never sees half of the file. It keeps its mode unless one is given, and a link to it stays a link."""
    with writing(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".slipway-") as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content)
            if mode or target.exists():
                draft.chmod(mode or target.stat().st_mode)
            draft.replace(target)


def remember(path: Path, content: bytes, mode: int | None = None) -> None:
    if content_of(_digest_path(path)) != _digest(content):
        replace(_digest_path(path), _digest(content), mode)


def remove(path: Path) -> None:
    with writing(path):
        path.unlink(missing_ok=True)
        _digest_path(path).unlink(missing_ok=True)


def free_name(path: Path, suffix: str) -> Path:
    """NAME.SUFFIX, or else NAME.2.SUFFIX and so on: an earlier copy is never replaced."""
    names = (f"{path.name}{f'.{number}' if number > 1 else ''}.{suffix}" for number in count(1))
    return next(each for each in map(path.with_name, names) if not each.exists())


def set_aside(path: Path, copy: Path) -> None:
    with writing(path):
        replace(copy, path.read_bytes(), path.stat().st_mode)


def kept_as(path: Path, copy: Path) -> Finding:
    reason = f"The file is not as a run last wrote it, so what it held is kept as {copy.name}."
    return warning(Id.FILE_SET_ASIDE, str(path), reason, "Carry over what you need, then delete that copy.")


def _digest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{_DIGEST}")


def _digest(content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}\n".encode()
