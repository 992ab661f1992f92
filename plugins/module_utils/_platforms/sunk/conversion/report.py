"""The report, in Markdown. It names keys, and shows no value of the input's but a few plain names."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from ...._core.findings import Finding, Severity, blockers
from .convert import Conversion
from .ledger import LedgerEntry, ValueFate, count_by_fate
from .options import Options
from .paths import dotted

_TITLE = "# SUNK values conversion"

_MARKUP = re.compile(r"[\\`*<>\[\]|&~]|(?<!\w)_|_(?!\w)")
_UPGRADE = (
    "Do not pass these values to a plain `helm upgrade` of a 7.x release, and never use `--reuse-values`. The 8.x chart"
    " no longer renders the state volume or the database, so Helm would delete both."
)


def report(sources: Sequence[str], options: Options, findings: Sequence[Finding], conversion: Conversion | None) -> str:
    """The report's text. `conversion` is None if the files could not be read."""
    stopped = bool(blockers(findings))
    lines = [_TITLE, "", "## What you must decide", ""]
    lines += ["**No values file was written.** Resolve the blockers and convert again." if stopped else _UPGRADE, ""]
    for severity, heading in ((Severity.BLOCKER, "### Blockers"), (Severity.WARNING, "### Warnings")):
        lines += _findings(heading, [finding for finding in findings if finding.severity is severity])
    lines += _findings("## Notes", [finding for finding in findings if finding.severity is Severity.NOTE])
    lines += ["## This conversion", ""]
    settings = (
        ("Files, in order", ", ".join(map(_code, sources))),
        ("Target", _plain(options.target)),
        ("Release and namespace", f"{_code(options.release)} in {_code(options.namespace)}"),
        ("Changed defaults", "pinned as in 7.x" if options.keep_behaviour else "those of 8.x"),
        ("Report format", "1"),
    )
    lines += _table(("Setting", "Value"), settings)
    if conversion:
        lines += _ledger(conversion)
    return "\n".join(lines)


def _findings(heading: str, findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield from (heading, "")
        for finding in findings:
            yield f"- {_code(finding.path)} ({finding.id}): {_plain(finding.reason)}"
            yield f"  **Fix:** {_plain(finding.fix)}"
        yield ""


def _ledger(conversion: Conversion) -> Iterator[str]:
    if conversion.additions:
        yield from ("## Added", "")
        rows = (
            (_code(dotted(added.path)), _code(json.dumps(added.value, ensure_ascii=False)), _plain(added.why))
            for added in conversion.additions
        )
        yield from _table(("Key", "Value", "Why"), rows)
    counts = count_by_fate(conversion.ledger)
    summary = ", ".join(f"{counts[fate]} {fate}" for fate in ValueFate)
    yield from ("## Every input value", "", f"{len(conversion.ledger)} in all: {summary}. A list counts as one.", "")
    for fate in reversed(ValueFate):
        if counts[fate]:
            yield from (f"### {fate.capitalize()}", "")
            title = {ValueFate.REMOVED: "Instead", ValueFate.KEPT: "Also copied to"}.get(fate, "Now in")
            yield from _table(("Key", title), (_ledger_row(each) for each in conversion.ledger if each.fate is fate))


def _ledger_row(entry: LedgerEntry) -> tuple[str, str]:
    targets = (to for to in entry.targets if to != entry.path or entry.fate is not ValueFate.KEPT)
    return _code(dotted(entry.path)), _plain(entry.why) or ", ".join(_code(dotted(to)) for to in targets)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(heading)} |"
    yield "|---" * len(heading) + "|"
    for row in rows:
        yield f"| {' | '.join(row)} |"
    yield ""


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    """The text as Markdown code, unless it holds what would end the code or the table's cell."""
    return _plain(text) if "`" in text or "|" in text else f"`{' '.join(text.split())}`"
