"""From the results that a playbook registered to the report's document, which is also its JSON form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..._core.findings import Id
from ..._core.plan import Impact
from ..fleet.waves import NOT_REACHED

FORMAT = 1
STATUSES = ("failed", "unreachable", "not-run", "warning", "ok")
"""Of a cluster, worst first."""

PLANNED = ("run", "cost", "fingerprint", "text")
"""What the plan module returns besides its changes."""

Entry = dict[str, Any]

_NO_CONTACT = (Id.API_UNREACHABLE, Id.API_UNTRUSTED, Id.HOST_UNREACHABLE)
# What XML cannot hold, what a terminal would obey, and what turns text around.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def document(name: str, time: str, results: Mapping[str, Sequence[Mapping[str, Any]]]) -> Entry:
    clusters = [_cluster(host, [each for each in ran if not each.get("skipped")]) for host, ran in results.items()]
    tally = Counter(each["status"] for each in clusters)
    whole: Entry = _printable(
        {
            "format": FORMAT,
            "name": name,
            "time": time,
            "status": next((status for status in STATUSES if tally[status]), "not-run"),
            "counts": {status: tally[status] for status in STATUSES},
            "clusters": clusters,
        }
    )
    return whole


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return _UNPRINTABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list) else value


def _cluster(host: str, results: Sequence[Mapping[str, Any]]) -> Entry:
    """The last word on a check or on the cluster counts. `findings` are those that belong to no check."""
    checks = {check["name"]: check for result in results for check in result.get("checks", ())}
    owned = {_identity(each) for result in results for check in result.get("checks", ()) for each in check["findings"]}
    found = {_identity(each): each for result in results for each in _findings(result)}
    findings = [each for key, each in found.items() if key not in owned]
    failed = next((result for result in results if result.get("failed")), None)
    if failed and not any(each["severity"] == "blocker" for each in found.values()):
        findings.append(_said(failed, Id.TASK_FAILED, "the task", "See the play's output."))
    planned = [result["changes"] for result in results if _has_plan(result)]
    return {
        "name": host,
        "status": _status(results, findings, list(checks.values())),
        "cluster": next((result["cluster"] for result in reversed(results) if result.get("cluster")), None),
        "checks": list(checks.values()),
        "changes": [change for changes in planned for change in changes] if planned else None,
        "findings": findings,
        **{key: result[key] for result in results for key in (*PLANNED, "wave") if key in result},
    }


def _has_plan(result: Mapping[str, Any]) -> bool:
    """Every module returns `changes`. An empty list says "nothing to change" only from one that planned to the end."""
    return bool(result.get("changes")) or ("changes" in result and "checks" not in result and not result.get("failed"))


def _identity(finding: Mapping[str, str]) -> tuple[str, str, str]:
    return finding["id"], finding["path"], finding["reason"]


def _findings(result: Mapping[str, Any]) -> Iterator[Entry]:
    yield from result.get("findings", ())
    if result.get("unreachable"):
        yield _said(
            result, Id.HOST_UNREACHABLE, "ansible_host", "Check the connection to the host that runs the modules."
        )


def _said(result: Mapping[str, Any], id: str, path: str, fix: str) -> Entry:
    """Ansible's own failures have no finding, so they are given one."""
    reason = str(result.get("msg") or "It gave no reason.")
    return {"id": id, "severity": "blocker", "path": path, "reason": reason, "fix": fix}


def _status(results: Sequence[object], findings: Sequence[Entry], checks: Sequence[Entry]) -> str:
    severities, statuses = {each["severity"] for each in findings}, {each["status"] for each in checks}
    if not results:
        return "not-run"
    if any(each["id"] in _NO_CONTACT for each in findings):
        return "unreachable"
    if "blocker" in severities or statuses & {"failed", "error"}:
        return "failed"
    if any(each["id"] == NOT_REACHED for each in findings):
        return "not-run"
    return "warning" if "warning" in severities or statuses & {"warning", "inconclusive"} else "ok"


def problems(cluster: Entry) -> list[tuple[list[str], Entry]]:
    """Each finding once, worst first, with the checks that it stands against."""
    found: dict[tuple[str, str, str], tuple[list[str], Entry]] = {
        _identity(each): ([], each) for each in cluster["findings"]
    }
    for check in cluster["checks"]:
        for finding in check["findings"]:
            found.setdefault(_identity(finding), ([], finding))[0].append(check["name"])
    return sorted(found.values(), key=lambda each: ("blocker", "warning", "note").index(each[1]["severity"]))


def checks_in_words(cluster: Entry) -> str:
    tally = Counter(check["status"] for check in cluster["checks"])
    words = {"error": "could not run"}
    order = ("failed", "error", "warning", "inconclusive", "passed", "skipped")
    return ", ".join(f"{tally[status]} {words.get(status, status)}" for status in order if tally[status])


def nodes_in_words(cluster: Entry) -> str:
    counts = (cluster["cluster"] or {}).get("node_counts", {})
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


def platform_in_words(cluster: Entry) -> str:
    facts = cluster["cluster"]
    return f"{facts['platform']} {facts['versions']['installed'] or facts['versions']['described']}" if facts else ""


def changes_in_words(cluster: Entry) -> str:
    if cluster["changes"] is None:
        return ""
    impacts = {change["impact"] for change in cluster["changes"]}
    worst = next((each for each in reversed(Impact) if each in impacts), Impact.NONE)
    return f"{len(cluster['changes']) or 'none'}" + ("" if worst is Impact.NONE else f", worst: {worst.value}")


def stage_in_words(cluster: Entry) -> str:
    return str(cluster.get("run", "")) if "wave" in cluster else ""


COLUMNS: dict[str, Callable[[Entry], str]] = {
    "Wave": lambda cluster: str(cluster.get("wave", "")),
    "Run": stage_in_words,
    "Platform": platform_in_words,
    "Nodes": nodes_in_words,
    "Checks": checks_in_words,
    "Changes": changes_in_words,
}


def columns(report: Entry) -> dict[str, list[str]]:
    """Those of the overview that have something to say, each with a cell for each cluster."""
    cells = {title: [say(cluster) for cluster in report["clusters"]] for title, say in COLUMNS.items()}
    return {title: each for title, each in cells.items() if any(each)}
