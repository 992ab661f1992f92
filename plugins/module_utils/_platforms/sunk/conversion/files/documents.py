"""Converts parsed 7.x files to the text of one 8.x file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....._core.findings import Failure, Finding, Id, apply_allow_list, blocker, warning
from ....._core.helm_values import Document
from ....._core.tree import leaves, merge
from ..convert import Conversion, convert
from ..options import Options
from ..paths import Values, dotted, lookup
from .layout import moved_layout
from .writer import write


def convert_documents(documents: Sequence[Document], options: Options) -> tuple[Conversion, str | None]:
    """The conversion of the documents, merged as Helm merges them, and its text unless it is blocked."""
    merged: Values = {}
    findings: list[Finding] = []
    for document in documents:
        findings += (*document.findings, *_merge_warnings(document, merged))
        merged = merge(merged, document.values)
    if not merged:
        fix = "Check the export. For a release with no values of its own, write 'moco: {enabled: true}' if that is so."
        reason = "There is nothing to convert: no file holds a value."
        raise Failure(blocker(Id.NO_VALUES, documents[0].name, reason, fix))
    conversion = convert(merged, options)
    conversion = replace(conversion, findings=tuple(apply_allow_list((*findings, *conversion.findings), ())))
    if conversion.blocked:
        return conversion, None
    if len(documents) == 1 and not conversion.traces and conversion.values == merged:
        return conversion, "\n".join(documents[0].lines)
    return conversion, write(conversion.values, moved_layout(documents, merged, conversion))


def _merge_warnings(document: Document, earlier: Values) -> Iterator[Finding]:
    if not document.values:
        yield warning(Id.EMPTY_FILE, document.name, "The file holds no values.", "Check that it is the right file.")
    for path, value in leaves(document.values):
        if value is None and isinstance(section := lookup(earlier, path), dict) and section:
            yield warning(
                Id.SECTION_ERASED,
                dotted(path),
                f"This section is null or empty in {document.name}, so Helm erases what the earlier files put in it.",
                "The result follows Helm. If you did not mean that, delete the line.",
            )
