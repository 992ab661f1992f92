"""The entry point: plain 7.x values in, plain 8.x values out, with findings and an account of every leaf."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...._core.findings import Failure, Finding, Id, apply_allow_list, blocker, blockers, note, require, warning
from ...._core.helm_values import MAX_DEPTH
from ...._core.tree import merge
from . import pipeline
from .draft import Addition, Draft, Trace
from .ledger import Entry, account, in_input_order
from .options import Options
from .paths import ABSENT, Path, Values, copied, dotted, lookup, matches
from .rules.database import BACKEND
from .rules.known import ONLY_IN_8, SLURM_KEYS, SUNK_KEYS
from .rules.tables import SLURM_CHART, SUNK_CHART

_SLURM_TOP = {*SLURM_KEYS[""].split(), *(key.split(".")[0] for row in SLURM_CHART for key in row.keys)}
_SUNK_TOP = {*SUNK_KEYS[""].split(), *(key.split(".")[0] for row in SUNK_CHART for key in row.keys)} | {"syncer"}


@dataclass(frozen=True)
class Conversion:
    """With a blocker, `values` is as far as the rules got, and must not be deployed."""

    values: Values
    findings: tuple[Finding, ...]
    ledger: tuple[Entry, ...]
    additions: tuple[Addition, ...]
    traces: Mapping[Path, Trace]

    @property
    def blocked(self) -> bool:
        return bool(blockers(self.findings))


def convert(values: Mapping[str, Any], options: Options) -> Conversion:
    """Convert what a user gave Helm, without the chart's defaults. `values` is not changed.

    Problems with the values are findings of the result. `Failure` is for bad options, and nesting past the limit.
    """
    require(options.problems())
    _check_depth(values)
    before: Values = copied(values)
    after: Values = copied(before)
    findings: list[Finding] = []
    additions: list[Addition] = []
    traces: dict[Path, Trace] = {}
    for root in _roots(before, options):
        draft = _convert_chart(before, root, options)
        after = after | {root[0]: draft.tree} if root else draft.tree
        findings += [replace(finding, path=dotted((*root, finding.path))) for finding in draft.findings]
        additions += [replace(addition, path=(*root, *addition.path)) for addition in draft.additions]
        for path, trace in draft.traces.items():
            traces[(*root, *path)] = replace(trace, targets=[(*root, *target) for target in trace.targets])
        findings += _umbrella_findings(before) if root else ()
    after = in_input_order(before, after, traces)
    return Conversion(
        after, tuple(apply_allow_list(findings, ())), account(before, after, traces), tuple(additions), traces
    )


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
    telling = {"compute", "slurmConfig", "slurmCluster", "nsscache", "accounting"}
    return [(name,) for name, section in sections.items() if name != "global" and section.keys() & telling] or [()]


def _convert_chart(whole: Values, root: Path, options: Options) -> Draft:
    values = lookup(whole, root)
    draft = Draft(values, options)
    if _chart(values, root, options) == "sunk":
        (pipeline.check_sunk_chart if options.major == "8" else pipeline.convert_sunk_chart)(draft)
    elif options.major == "8" or (options.major == "auto" and _is_8(draft)):
        draft.note(Id.ALREADY_8, "values", "These are 8.x values already, so nothing was changed.", "None is needed.")
        pipeline.check_slurm_chart(draft)
    else:
        if root and isinstance(whole.get("global"), dict):
            draft = Draft(merge(values, {"global": _inherited(whole["global"])}), options)
        pipeline.convert_slurm_chart(draft)
    return draft


def _chart(values: Values, root: Path, options: Options) -> str:
    if options.chart != "auto":
        return options.chart
    if values.keys() & _SLURM_TOP - _SUNK_TOP:
        return "slurm"
    only_sunk = values.keys() & _SUNK_TOP - _SLURM_TOP
    scrapes = matches(values, "*.podMonitor") or matches(values, "*.vmPodScrape")
    return "sunk" if only_sunk or scrapes or root == ("sunk",) else "slurm"


def _is_8(draft: Draft) -> bool:
    """Every 8.x file should name its backend. Failing that, the keys that only one major has decide by number."""
    new = sum(lookup(draft.tree, key) is not ABSENT for key in ONLY_IN_8)
    return bool(draft.get(BACKEND)) or new >= max(1, len(pipeline.old_keys(draft, SLURM_CHART)))


def _inherited(outer: Values) -> Values:
    """The part of an umbrella chart's `global` that the slurm chart read. Helm lets it prevail over the chart's own."""
    read = {key.split(".")[1] for row in SLURM_CHART for key in row.keys if key.startswith("global.")}
    return {name: value for name, value in outer.items() if name in read}


def _umbrella_findings(values: Values) -> Iterator[Finding]:
    if isinstance(values.get("global"), dict) and _inherited(values["global"]):
        yield note(
            Id.UMBRELLA_GLOBAL,
            "global",
            "The 8.x slurm chart does not read the umbrella chart's global. It was kept for the other subcharts.",
            "Delete what they do not need.",
        )
    if "slurm-login" in values:
        yield warning(
            Id.SLURM_LOGIN_CHART,
            "slurm-login",
            "The slurm-login chart is gone. These values are outside the slurm chart's, so they were kept.",
            "Delete them and the dependency, and list the groups in login.groups with userPods true.",
        )
    for name in sorted((values.keys() & _SLURM_TOP) - _SUNK_TOP - {"slurm-login", "storage", "mysql"}):
        yield warning(
            Id.OUTSIDE_UMBRELLA_KEY,
            name,
            "This looks like a value of the slurm chart, but it is outside the umbrella chart's key, so it was kept.",
            "If the slurm chart should read it, indent it under that key and convert again.",
        )
