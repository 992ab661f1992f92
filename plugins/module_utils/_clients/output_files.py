"""Writes output files, each with a digest beside it, by which a later run can tell whether somebody has edited it."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .._core.findings import Failure, Finding, Id, blocker, warning

_DIGEST = ".slipway-sha256"


@dataclass(frozen=True)
class FileChange:
    """What a task does to one file. `before` or `after` is None where there is no file.

    `edited` says that no run wrote what would be lost, and `copy` is where the old content goes.
    A report has no digest, and is no change.
    """

    path: Path
    before: bytes | None
    after: bytes | None
    edited: bool
    copy: Path | None
    report: bool
    mode: int | None

    @property
    def is_change(self) -> bool:
        return not self.report and self.before != self.after

    def findings(self) -> list[Finding]:
        if not (self.edited and self.copy):
            return []
        reason = f"The file is not as a run last wrote it, so what it held is kept as {self.copy.name}."
        return [warning(Id.FILE_SET_ASIDE, str(self.path), reason, "Carry over what you need, then delete that copy.")]

    def texts(self) -> tuple[str, str]:
        return (self.before or b"").decode(errors="replace"), (self.after or b"").decode()

    def diff(self, before: str, after: str) -> dict[str, str]:
        """An entry for --diff, from the texts as they may be shown."""
        return {"before_header": str(self.path), "after_header": str(self.path), "before": before, "after": after}

    def apply(self) -> None:
        digest = _digest_path(self.path)
        with _as_finding(self.path):
            if self.copy:
                _replace(self.copy, self.path.read_bytes(), self.path.stat().st_mode)
            if self.after is None:
                self.path.unlink(missing_ok=True)
                digest.unlink(missing_ok=True)
                return
        if self.before != self.after:
            _replace(self.path, self.after, self.mode)
        if not self.report and _content(digest) != _digest(self.after):
            _replace(digest, _digest(self.after), self.mode)


def plan_file(
    path: Path,
    text: str | None,
    *,
    report: bool = False,
    mode: int | None = None,
    suffix: str = "bak",
    keep_removed: bool = False,
) -> FileChange:
    """The change that gives a file this text, or with None removes it. Unless `mode` is given, it keeps its own.

    An edited file is first copied to a name that ends in `suffix`; with `keep_removed`, so is any that is removed.
    """
    before, after = _content(path), None if text is None else text.encode()
    lost = None if report or before == after else before
    edited = lost is not None and _content(_digest_path(path)) != _digest(lost)
    keep = edited or (keep_removed and lost is not None and after is None)
    return FileChange(path, before, after, edited, _free_name(path, suffix) if keep else None, report, mode)


def written_earlier(folder: Path) -> list[Path]:
    """The files in a folder that earlier runs wrote."""
    paths = (folder / each.name[1:].removesuffix(_DIGEST) for each in sorted(folder.glob(f".*{_DIGEST}")))
    return [path for path in paths if path.exists()]


@contextmanager
def _as_finding(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason, fix = f"The file cannot be written: {error.strerror}.", "Choose a folder that you may write to."
        raise Failure(blocker(Id.FILE_UNWRITABLE, str(path), reason, fix)) from None


def _content(path: Path) -> bytes | None:
    with _as_finding(path):
        return path.read_bytes() if path.exists() else None


def _replace(path: Path, content: bytes, mode: int | None) -> None:
    """Writes a file so that a reader never sees half of it, and a link to it stays a link."""
    with _as_finding(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".slipway-") as folder:
            temporary = Path(folder, target.name)
            temporary.write_bytes(content)
            if mode or target.exists():
                temporary.chmod(mode or target.stat().st_mode)
            temporary.replace(target)


def _free_name(path: Path, suffix: str) -> Path:
    """NAME.SUFFIX, or else NAME.2.SUFFIX and so on: an earlier copy is never replaced."""
    names = (f"{path.name}{f'.{number}' if number > 1 else ''}.{suffix}" for number in count(1))
    return next(each for each in map(path.with_name, names) if not each.exists())


def _digest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{_DIGEST}")


def _digest(content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}\n".encode()
