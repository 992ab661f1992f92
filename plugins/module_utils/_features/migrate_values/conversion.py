"""Converts SUNK values files and brings the output folder in line with the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..._clients import output_files
from ..._clients.manifest_files import read_values
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.helm_values import Document
from ..._platforms.sunk.conversion.convert import Conversion
from ..._platforms.sunk.conversion.files.migration import migrate
from ..._platforms.sunk.conversion.files.redact import redacted
from ..._platforms.sunk.conversion.options import Options
from ..._platforms.sunk.conversion.report import report

VALUES = "values.yaml"
REPORT = "report.md"
_STALE_SUFFIX = "stale"
STALE = f"{VALUES}.{_STALE_SUFFIX}"


@dataclass(frozen=True)
class FileChange:
    """`before` and `after` are None where there is no file. `copy` keeps the old one, in case it is wanted."""

    path: Path
    before: str | None
    after: str | None
    copy: Path | None = None

    def diff(self) -> dict[str, str]:
        shown: Callable[[str], str] = str if self.path.name == REPORT else redacted
        before, after = shown(self.before or ""), shown(self.after or "")
        if before == after:
            after += "# Only comments, layout or masked values differ.\n"
        return {"before_header": str(self.path), "after_header": str(self.path), "before": before, "after": after}

    def apply(self) -> None:
        if self.copy:
            output_files.set_aside(self.path, self.copy)
        if self.after is None:
            output_files.remove(self.path)
            return
        mode = 0o600 if self.path.name == VALUES else None  # It holds whatever passwords the inputs do.
        output_files.replace(self.path, self.after.encode(), mode)
        output_files.remember(self.path, self.after.encode(), mode)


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
    texts = {VALUES: text, REPORT: report([str(each) for each in sources], options, findings, conversion)}
    planned = (_change(folder / name, after) for name, after in texts.items())
    changes = tuple(change for change in planned if change.before != change.after)
    edited = (each for each in changes if output_files.is_edited(each.path))
    findings += [output_files.kept_as(each.path, each.copy) for each in edited if each.copy]
    return Migration(tuple(findings), conversion, changes)


def _change(path: Path, after: str | None) -> FileChange:
    if (content := output_files.content_of(path)) is None:
        return FileChange(path, None, after)
    wanted = after is None or output_files.is_edited(path)
    copy = output_files.free_name(path, _STALE_SUFFIX) if wanted else None
    return FileChange(path, content.decode(errors="replace"), after, copy)


def _protect(sources: Sequence[Path], folder: Path) -> None:
    for name in (VALUES, REPORT, STALE):
        if clashes := [source for source in sources if _is_same_file(source, folder / name)]:
            reason = f"This input is also the output folder's {name}, and inputs are never changed."
            raise Failure(blocker(Id.INPUT_IS_OUTPUT, str(clashes[0]), reason, "Choose another output folder."))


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
            documents.append(read_values(str(source)))
        except Failure as failure:
            findings += failure.findings
    return documents, findings
