"""Converts loaded 7.x values to 8.x, with findings and a ledger of every input value."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...._core.findings import Failure, Finding, Id, apply_allow_list, blocker, blockers, note, require, warning
from ...._core.helm_values import MAX_DEPTH
from ...._core.tree import merge
from . import pipeline
from .editor import Addition, KeyTrace, ValuesEditor
from .ledger import LedgerEntry, build_ledger, in_input_order
from .options import Options
from .paths import ABSENT, Path, Values, copied, dotted, lookup, matches
from .rules.database import BACKEND
from .rules.known import ONLY_IN_8, SLURM_KEYS, SUNK_KEYS
from .rules.tables import SLURM_CHART, SUNK_CHART

_SLURM_TOP = {*SLURM_KEYS[""].split(), *(key.split(".")[0] for row in SLURM_CHART for key in row.keys)}
_SUNK_TOP = {*SUNK_KEYS[""].split(), *(key.split(".")[0] for row in SUNK_CHART for key in row.keys)} | {"syncer"}


@dataclass(frozen=True)
class Conversion:
    """A conversion's result. With a blocker, `values` is as far as the rules got, and must not be deployed."""

    values: Values
    findings: tuple[Finding, ...]
    ledger: tuple[LedgerEntry, ...]
    additions: tuple[Addition, ...]
    traces: Mapping[Path, KeyTrace]
    leftovers: tuple[tuple[str, str], ...]
    """What 8.x values still have of 7.x: each path, and what is wrong with it."""

    @property
    def blocked(self) -> bool:
        return bool(blockers(self.findings))


def convert(values: Mapping[str, Any], options: Options) -> Conversion:
    """Converts what a user gave Helm, without the chart's defaults. `values` is not changed.

    Problems with the values are findings of the result. `Failure` is for bad options, and nesting past the limit.
    """
    require(options.validate())
    _check_depth(values)
    before: Values = copied(values)
    after: Values = copied(before)
    findings: list[Finding] = []
    additions: list[Addition] = []
    leftovers: list[tuple[str, str]] = []
    traces: dict[Path, KeyTrace] = {}
    for root in _roots(before, options):
        editor = _convert_chart(before, root, options)
        after = after | {root[0]: editor.tree} if root else editor.tree
        findings += [replace(finding, path=dotted((*root, finding.path))) for finding in editor.findings]
        leftovers += [(dotted((*root, path)), reason) for path, reason in editor.leftovers]
        additions += [replace(addition, path=(*root, *addition.path)) for addition in editor.additions]
        for path, trace in editor.traces.items():
            traces[(*root, *path)] = replace(trace, targets=[(*root, *target) for target in trace.targets])
        findings += _umbrella_findings(before) if root else ()
    after = in_input_order(before, after, traces)
    ledger = build_ledger(before, after, traces)
    return Conversion(after, tuple(apply_allow_list(findings, ())), ledger, tuple(additions), traces, tuple(leftovers))


def _check_depth(values: Mapping[str, Any]) -> None:
    level: list[Any] = [values]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, Mapping) else node))
        level = list({id(child): child for child in children if isinstance(child, Mapping | list | tuple)}.values())
    if level:
        raise Failure(blocker(Id.TOO_DEEP, "values", f"The values nest more than {MAX_DEPTH} deep.", "Flatten them."))


def _roots(values: Values, options: Options) -> list[Path]:
    """Where each chart's values start: at the top, or under an umbrella chart's keys."""
    if options.key:
        if not isinstance(values.get(options.key), dict):
            reason = f"The values have no section {options.key}."
            raise Failure(blocker(Id.INVALID_OPTION, "key", reason, "Give the key that the umbrella chart uses."))
        return [(options.key,)]
    sections = {name: section for name, section in values.items() if isinstance(section, dict)}
    if usual := [(name,) for name in ("slurm", "sunk") if sections.get(name)]:
        return [*usual]
    if values.keys() & (_SLURM_TOP | _SUNK_TOP) - {"global"}:
        return [()]
    # An alias of the chart.
    typical = {"compute", "slurmConfig", "slurmCluster", "nsscache", "accounting"}
    return [(name,) for name, section in sections.items() if name != "global" and section.keys() & typical] or [()]


def _convert_chart(whole: Values, root: Path, options: Options) -> ValuesEditor:
    values = lookup(whole, root)
    editor = ValuesEditor(values, options)
    if _chart(values, root, options) == "sunk":
        (pipeline.check_sunk_chart if options.major == "8" else pipeline.convert_sunk_chart)(editor)
    elif options.major == "8" or (options.major == "auto" and _is_8(editor)):
        editor.note(Id.ALREADY_8, "values", "These are 8.x values already, so nothing was changed.", "None is needed.")
        pipeline.check_slurm_chart(editor)
    else:
        if root and isinstance(whole.get("global"), dict):
            editor = ValuesEditor(merge(values, {"global": _inherited(whole["global"])}), options)
        pipeline.convert_slurm_chart(editor)
    return editor


def _chart(values: Values, root: Path, options: Options) -> str:
    if options.chart != "auto":
        return options.chart
    if values.keys() & _SLURM_TOP - _SUNK_TOP:
        return "slurm"
    only_sunk = values.keys() & _SUNK_TOP - _SLURM_TOP
    scrapes = matches(values, "*.podMonitor") or matches(values, "*.vmPodScrape")
    return "sunk" if only_sunk or scrapes or root == ("sunk",) else "slurm"


def _is_8(editor: ValuesEditor) -> bool:
    """Whether these are 8.x values: they name a backend, or have as many keys of 8.x alone as of 7.x alone."""
    new = sum(lookup(editor.tree, key) is not ABSENT for key in ONLY_IN_8)
    return bool(editor.get(BACKEND)) or new >= max(1, len(pipeline.old_keys(editor, SLURM_CHART)))


def _inherited(outer: Values) -> Values:
    """The part of an umbrella chart's `global` that the slurm chart read. Helm lets it prevail over the chart's own."""
    read = {key.split(".")[1] for row in SLURM_CHART for key in row.keys if key.startswith("global.")}
    return {name: value for name, value in outer.items() if name in read}


def _umbrella_findings(values: Values) -> Iterator[Finding]:
    if isinstance(values.get("global"), dict) and _inherited(values["global"]):
        reason = "The 8.x slurm chart does not read the umbrella chart's global. It was kept for the other subcharts."
        yield note(Id.UMBRELLA_GLOBAL, "global", reason, "Delete what they do not need.")
    if "slurm-login" in values:
        reason = "The slurm-login chart is gone. These values are outside the slurm chart's, so they were kept."
        fix = "Delete them and the dependency, and list the groups in login.groups with userPods true."
        yield warning(Id.SLURM_LOGIN_CHART, "slurm-login", reason, fix)
    for name in sorted((values.keys() & _SLURM_TOP) - _SUNK_TOP - {"slurm-login", "storage", "mysql"}):
        yield warning(
            Id.OUTSIDE_UMBRELLA_KEY,
            name,
            "This looks like a value of the slurm chart, but it is outside the umbrella chart's key, so it was kept.",
            "If the slurm chart should read it, indent it under that key and convert again.",
        )
