"""The report as one HTML page that needs nothing else: no script, no font and no request."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from ..._core.wording import counted, listed_few
from ..verify.slurm_state import NODE_STATES
from . import fleet
from .fleet import Json

# The report module always runs on the controller, where the collection is whole.
_TEMPLATES = Path(__file__).with_name("templates")
_DIGITS = re.compile(r"[0-9]+")
_TONES = {
    **dict.fromkeys(("ok", "passed"), "good"),
    **dict.fromkeys(("warning", "inconclusive", "restarts", "rolls-nodes", "disruptive"), "warn"),
    **dict.fromkeys(("failed", "blocker", "error", "unreachable", "ends-jobs", "destroys-data"), "bad"),
}
_SIGNS = {"good": "✓", "warn": "!", "bad": "✕", "plain": "-", "inconclusive": "?", "note": "i"}
_WORDS = {"ok": "OK", "error": "Could not run"}


def text(report: Json) -> str:
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    worst_first = sorted(enumerate(report["clusters"]), key=lambda each: fleet.STATUSES.index(each[1]["status"]))
    template = _environment().get_template("page.html.j2")
    page = template.render(report=report, clusters=worst_first, headline=_headline(report), style=style, digest=digest)
    # The finished file is masked by patterns that know only plain quotes. Double ones stay escaped inside a tag.
    page = re.sub(r">[^<]+", lambda between: between[0].replace("&#34;", '"'), page.replace("&#39;", "'"))
    return f"<!doctype html>\n{page}\n"


@cache
def _environment() -> Environment:
    environment = Environment(loader=FunctionLoader(_source), autoescape=True, undefined=StrictUndefined)
    environment.optimized = False  # Each run compiles the templates anew, and the optimizer costs more than it saves.
    environment.filters.update(counted=counted, some=listed_few, number="{:,}".format, natural_sort=_natural_sort)
    environment.filters.update(by_group=_by_group, state_counts=_state_counts, out_of_service=_out_of_service)
    environment.filters.update(tone=_tone, badge_text=_badge_text)
    environment.globals.update(fleet=fleet)
    return environment


def _source(name: str) -> str:
    """A template without the line breaks and indentation after its tags, which would show as gaps."""
    return re.sub(r"(?<=[>}])\n\s*", "", (_TEMPLATES / name).read_text(encoding="utf-8"))


def _tone(status: str) -> str:
    return _TONES.get(status, "plain")


def _badge_text(status: str) -> tuple[str, str]:
    """A badge's sign and word, so that colour is never the only cue."""
    return _SIGNS.get(status) or _SIGNS[_tone(status)], _WORDS.get(status) or status.replace("-", " ").capitalize()


def _natural_sort(items: Iterable[Any], key: str = "") -> list[Any]:
    """Names, or entries by their `key`, sorted so that node-10 follows node-9."""
    return sorted(items, key=lambda each: _DIGITS.sub(lambda run: f"\0{run[0]:0>12}", each[key] if key else each))


def _by_group(node_map: list[Json]) -> list[tuple[str, dict[str, str]]]:
    """Each node group with the states of its nodes. Those that have no pod come last."""
    groups: dict[str, dict[str, str]] = {}
    for each in node_map:
        groups.setdefault(each["group"], {}).update(dict.fromkeys(each["nodes"], each["state"]))
    return sorted(groups.items(), key=lambda each: (not each[0], each[0]))


def _state_counts(groups: Iterable[dict[str, str]]) -> dict[str, str]:
    counts = Counter(state for nodes in groups for state in nodes.values())
    return {state: f"{counts[state]:,} {state}" for state in NODE_STATES if counts[state]}


def _out_of_service(node_map: list[Json]) -> list[Json]:
    return [each for state in ("down", "missing", "drained") for each in node_map if each["state"] == state]


def _headline(report: Json) -> str:
    counts, total = report["counts"], counted(len(report["clusters"]), "cluster")
    words = {"not-run": "not run", "warning": "with warnings", "ok": "OK"}
    parts = {words.get(status, status): counts[status] for status in fleet.STATUSES if counts[status]}
    if len(parts) == 1:
        return f"{total} {next(iter(parts))}"
    return f"{total}: {', '.join(f'{count} {word}' for word, count in parts.items())}"
