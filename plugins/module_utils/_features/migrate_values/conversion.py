"""Converts SUNK values files and plans the changes to the output folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._clients.manifest_files import read_values
from ..._clients.output_files import FileChange, plan_file
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.helm_values import Document, read
from ..._core.masking import MASK
from ..._platforms.sunk.conversion.convert import Conversion
from ..._platforms.sunk.conversion.files.documents import convert_documents
from ..._platforms.sunk.conversion.files.layout import Layout
from ..._platforms.sunk.conversion.files.writer import write
from ..._platforms.sunk.conversion.options import Options
from ..._platforms.sunk.conversion.report import report

VALUES = "values.yaml"
REPORT = "report.md"
_STALE = "stale"


@dataclass(frozen=True)
class PlannedOutput:
    """The findings, and the changes to the output folder. `conversion` is None if it never got that far."""

    findings: tuple[Finding, ...]
    conversion: Conversion | None
    changes: tuple[FileChange, ...]


def plan_output(sources: Sequence[Path], folder: Path, options: Options) -> PlannedOutput:
    _refuse_input_as_output(sources, folder)
    documents, findings = _read_all(sources)
    findings += options.validate()
    conversion, text = None, None
    if not findings:
        try:
            conversion, text = convert_documents(documents, options)
            findings += conversion.findings
        except Failure as failure:
            findings += failure.findings
    planned = (
        # The values hold whatever passwords the inputs do.
        plan_file(folder / VALUES, text, mode=0o600, suffix=_STALE, keep_removed=True),
        plan_file(folder / REPORT, report(list(map(str, sources)), options, findings, conversion), suffix=_STALE),
    )
    findings += (finding for change in planned for finding in change.findings())
    return PlannedOutput(tuple(findings), conversion, tuple(change for change in planned if change.is_change))


def masked_diff(change: FileChange) -> dict[str, str]:
    before, after = change.texts() if change.path.name == REPORT else map(redacted, change.texts())
    return change.diff(before, after + "# Only comments, layout or masked values differ.\n" * (before == after))


def _refuse_input_as_output(sources: Sequence[Path], folder: Path) -> None:
    for name in (VALUES, REPORT, f"{VALUES}.{_STALE}"):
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


_SECRET_KEY = re.compile(r"pass(?!wd$)|token|secret|credential|authtok|bindpw|.key$", re.IGNORECASE)
_NAMES_A_SECRET = {"existingSecret", "secretName", "imagePullSecrets", "automountServiceAccountToken"}
# Free-form text, where people paste whatever a program needs.
_FREE_FORM = {"env", "args", "command", "script", "annotations", "managedPrologConfig", "managedEpilogConfig"}
_SECRET_TEXT = re.compile(r"\n|://[^/\s]*@|(pass|token|secret|key)\w{0,20}\s?[=:]", re.IGNORECASE)


def redacted(text: str) -> str:
    """The file without its comments, and with a mask over each value that could be a secret."""
    try:
        values = read("values.yaml", text).values
    except Failure:
        return "# Not valid YAML.\n"
    return write(_masked(values, hidden=False), Layout()) if values else ""


def _masked(value: Any, *, hidden: bool) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, hidden=hidden or _is_sensitive(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, hidden=hidden) for item in value]
    return MASK if hidden or (isinstance(value, str) and _SECRET_TEXT.search(value)) else value


def _is_sensitive(name: str) -> bool:
    return name in _FREE_FORM or (name not in _NAMES_A_SECRET and bool(_SECRET_KEY.search(name)))
