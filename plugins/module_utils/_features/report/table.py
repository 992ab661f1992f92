"""The report as a few lines for a terminal."""

from collections.abc import Sequence

from . import fleet
from .fleet import Json

_PROBLEMS_SHOWN = 10
_WIDEST_CAUSE = 200


def lines(report: Json) -> list[str]:
    clusters, columns = report["clusters"], fleet.columns(report)
    names, statuses = ([each[key] for each in clusters] for key in ("name", "status"))
    rows = zip(names, statuses, *columns.values(), strict=True)
    found = _aligned([["CLUSTER", "RESULT", *map(str.upper, columns)], *rows])
    if causes := [row for cluster in clusters for row in _causes(cluster)]:
        found += ["", *_aligned([["CLUSTER", "CHECK", "SEVERITY", "CAUSE"], *causes])]
    return found


def _causes(cluster: Json) -> list[list[str]]:
    rows = [
        [cluster["name"], _first(checks), finding["severity"], _short(f"{finding['path']}: {finding['reason']}")]
        for checks, finding in fleet.problems(cluster)
        if finding["severity"] != "note"
    ]
    more = [[cluster["name"], "", "", f"and {len(rows) - _PROBLEMS_SHOWN} more"]] if len(rows) > _PROBLEMS_SHOWN else []
    return rows[:_PROBLEMS_SHOWN] + more


def _first(checks: Sequence[str]) -> str:
    return f"{checks[0]} +{len(checks) - 1}" if len(checks) > 1 else "".join(checks) or "-"


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDEST_CAUSE else f"{line[: _WIDEST_CAUSE - 3]}..."


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
