"""Builds the report's document, which is also its JSON form, from the results that a playbook registered."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..._core.findings import Id
from ..._core.plan import Impact

FORMAT = 1
STATUSES = ("failed", "unreachable", "not-run", "warning", "ok")
"""A cluster's statuses, worst first."""

PLANNED = ("run", "cost", "fingerprint", "text")
"""What the plan module returns besides its changes."""

Json = dict[str, Any]

# Registered results are JSON, so a cluster's status is looked up by the public ids of its findings.
_STATUS_BY_ID = {
    Id.API_UNREACHABLE: "unreachable",
    Id.API_UNTRUSTED: "unreachable",
    Id.HOST_UNREACHABLE: "unreachable",
    Id.NOT_REACHED: "not-run",
}
_STATUS_BY_SEVERITY = {"blocker": "failed", "warning": "warning"}
_STATUS_BY_CHECK = {"failed": "failed", "error": "failed", "warning": "warning", "inconclusive": "warning"}
# What XML cannot hold, what a terminal would obey, and what turns text around.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def document(name: str, time: str, results: Mapping[str, Sequence[Mapping[str, Any]]]) -> Json:
    clusters = [_cluster(host, [each for each in ran if not each.get("skipped")]) for host, ran in results.items()]
    tally = Counter(each["status"] for each in clusters)
    counts = {status: tally[status] for status in STATUSES}
    worst = next((status for status in STATUSES if tally[status]), "not-run")
    report = {"format": FORMAT, "name": name, "time": time, "status": worst, "counts": counts, "clusters": clusters}
    return dict(_printable(report))


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return _UNPRINTABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    return [_printable(item) for item in value] if isinstance(value, list) else value


def _cluster(host: str, results: Sequence[Mapping[str, Any]]) -> Json:
    """One cluster's entry. A check's last result counts, and `findings` are those that belong to no check."""
    checks = {check["name"]: check for result in results for check in result.get("checks", ())}
    owned = {_identity(each) for result in results for check in result.get("checks", ()) for each in check["findings"]}
    found = {_identity(each): each for result in results for each in _findings(result)}
    findings = [each for key, each in found.items() if key not in owned]
    failed = next((result for result in results if result.get("failed")), None)
    if failed and not any(each["severity"] == "blocker" for each in found.values()):
        findings.append(_blocker_for(failed, Id.TASK_FAILED, "the task", "See the play's output."))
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
    """Whether `changes` is a plan. Every module returns it, but an empty one counts only from a finished plan."""
    return bool(result.get("changes")) or ("changes" in result and "checks" not in result and not result.get("failed"))


def _identity(finding: Mapping[str, str]) -> tuple[str, str, str]:
    return finding["id"], finding["path"], finding["reason"]


def _findings(result: Mapping[str, Any]) -> Iterator[Json]:
    yield from result.get("findings", ())
    if result.get("unreachable"):
        fix = "Check the connection to the host that runs the modules."
        yield _blocker_for(result, Id.HOST_UNREACHABLE, "ansible_host", fix)


def _blocker_for(result: Mapping[str, Any], id: Id, path: str, fix: str) -> Json:
    """A finding for one of Ansible's own failures, which come with none."""
    reason = str(result.get("msg") or "It gave no reason.")
    return {"id": id, "severity": "blocker", "path": path, "reason": reason, "fix": fix}


def _status(results: Sequence[object], findings: Sequence[Json], checks: Sequence[Json]) -> str:
    found = {_STATUS_BY_ID.get(each["id"]) or _STATUS_BY_SEVERITY.get(each["severity"]) for each in findings}
    found |= {_STATUS_BY_CHECK.get(each["status"]) for each in checks}
    order = ("unreachable", "failed", "not-run", "warning")
    return next((status for status in order if status in found), "ok") if results else "not-run"


def problems(cluster: Json) -> list[tuple[list[str], Json]]:
    """Each finding once, worst first, with the checks that found it."""
    found = {_identity(each): (list[str](), each) for each in cluster["findings"]}
    for check in cluster["checks"]:
        for finding in check["findings"]:
            found.setdefault(_identity(finding), ([], finding))[0].append(check["name"])
    return sorted(found.values(), key=lambda each: ("blocker", "warning", "note").index(each[1]["severity"]))


def checks_in_words(cluster: Json) -> str:
    tally = Counter(check["status"] for check in cluster["checks"])
    words = {"error": "could not run"}
    order = ("failed", "error", "warning", "inconclusive", "passed", "skipped")
    return ", ".join(f"{tally[status]} {words.get(status, status)}" for status in order if tally[status])


def nodes_in_words(cluster: Json) -> str:
    counts = (cluster["cluster"] or {}).get("node_counts", {})
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


def platform_in_words(cluster: Json) -> str:
    facts = cluster["cluster"]
    return f"{facts['platform']} {facts['versions']['installed'] or facts['versions']['described']}" if facts else ""


def changes_in_words(cluster: Json) -> str:
    if cluster["changes"] is None:
        return ""
    impacts = {change["impact"] for change in cluster["changes"]}
    worst = next((each for each in reversed(Impact) if each in impacts), Impact.NONE)
    return f"{len(cluster['changes']) or 'none'}" + ("" if worst is Impact.NONE else f", worst: {worst.value}")


COLUMNS: dict[str, Callable[[Json], str]] = {
    "Wave": lambda cluster: str(cluster.get("wave", "")),
    "Run": lambda cluster: str(cluster.get("run", "")) if "wave" in cluster else "",
    "Platform": platform_in_words,
    "Nodes": nodes_in_words,
    "Checks": checks_in_words,
    "Changes": changes_in_words,
}


def columns(report: Json) -> dict[str, list[str]]:
    """The overview's columns that are not empty, each with a cell for each cluster."""
    cells = {title: [say(cluster) for cluster in report["clusters"]] for title, say in COLUMNS.items()}
    return {title: each for title, each in cells.items() if any(each)}
