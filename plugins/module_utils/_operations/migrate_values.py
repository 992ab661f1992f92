"""Converts SUNK values files and brings the output folder in line with the result."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .._model.findings import Failure, Finding, blocker
from .._values.convert import Conversion
from .._values.files.migration import migrate
from .._values.files.reader import MAX_BYTES, Document, read, too_large
from .._values.files.redact import redacted
from .._values.options import Options
from .._values.report import TITLE, report

VALUES = "values.yaml"
REPORT = "report.md"
STALE = "values.yaml.stale"


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are None where there is no file. `set_aside` renames the old one, in case it is wanted."""

    path: Path
    before: str | None
    after: str | None
    set_aside: bool = False

    def diff(self) -> dict[str, str]:
        shown: Callable[[str], str] = str if self.path.name == REPORT else redacted
        before, after = shown(self.before or ""), shown(self.after or "")
        if before == after:
            after += "# Only comments, layout or masked values differ.\n"
        return {"before_header": str(self.path), "after_header": str(self.path), "before": before, "after": after}

    def apply(self) -> None:
        with _unwritable(self.path):
            if self.set_aside:
                self.path.replace(self.path.with_name(STALE))
            if self.after is None:
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".slipway-") as folder:
                draft = Path(folder, self.path.name)
                draft.write_text(self.after, encoding="utf-8", newline="\n")
                if self.path.name == VALUES:
                    draft.chmod(0o600)  # It holds whatever passwords the inputs do.
                draft.replace(self.path)


@dataclass(frozen=True)
class Migration:
    """`conversion` is None if it never got that far. The changes are not applied yet."""

    findings: tuple[Finding, ...]
    conversion: Conversion | None
    changes: tuple[FileChange, ...]


def plan_migration(sources: Sequence[Path], folder: Path, options: Options) -> Migration:
    _protect(sources, folder)
    documents, findings = _read_all(sources)
    findings += options.problems()
    conversion, text = None, None
    if not findings:
        try:
            conversion, text = migrate(documents, options)
            findings += conversion.findings
        except Failure as failure:
            findings += failure.findings
    old_values, old_report = _present(folder / VALUES), _present(folder / REPORT)
    # With no report beside it, a values file is somebody's own.
    is_ours = old_report is not None and old_report.startswith(TITLE)
    changes = (
        FileChange(folder / VALUES, old_values, text, old_values is not None and (text is None or not is_ours)),
        FileChange(folder / REPORT, old_report, report([str(each) for each in sources], options, findings, conversion)),
    )
    return Migration(tuple(findings), conversion, tuple(change for change in changes if change.before != change.after))


def _protect(sources: Sequence[Path], folder: Path) -> None:
    for name in (VALUES, REPORT, STALE):
        if clashes := [source for source in sources if _is_same_file(source, folder / name)]:
            reason = f"This input is also the output folder's {name}, and inputs are never changed."
            raise Failure(blocker("input-is-output", str(clashes[0]), reason, "Choose another output folder."))


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False  # Reading or writing it will say what is wrong.


def _read_all(sources: Sequence[Path]) -> tuple[list[Document], list[Finding]]:
    documents: list[Document] = []
    findings: list[Finding] = []
    for source in sources:
        try:
            documents.append(read(str(source), _text_of(source)))
        except Failure as failure:
            findings += failure.findings
    return documents, findings


def _text_of(source: Path) -> str:
    try:
        with source.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if max(len(text), source.stat().st_size) > MAX_BYTES:
            raise too_large(str(source))
    except UnicodeDecodeError:
        raise Failure(blocker("not-utf-8", str(source), "The file is not UTF-8 text.", "Save it as UTF-8.")) from None
    except OSError as error:
        fix = f"Name a values file that you may read. A relative path starts at {Path.cwd()}."
        raise Failure(blocker("file-unreadable", str(source), f"It cannot be read: {error.strerror}.", fix)) from None
    return text


def _present(path: Path) -> str | None:
    with _unwritable(path):
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


@contextmanager
def _unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = f"The file cannot be written: {error.strerror}."
        raise Failure(blocker("file-unwritable", str(path), reason, "Choose a folder that you may write to.")) from None
