"""The report as one page that needs nothing else: no script, no font and no request."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

from ..._core.findings import Id
from ..._core.wording import counted, some
from . import fleet, page_nodes
from .fleet import Entry
from .markup import Child, folded, table, tag
from .page_style import STYLE

# Each has a sign and a word, so that colour is never the only cue.
_BADGES = {
    "ok": ("good", "✓", "OK"),
    "passed": ("good", "✓", "Passed"),
    "warning": ("warn", "!", "Warning"),
    "inconclusive": ("warn", "?", "Inconclusive"),
    "failed": ("bad", "✕", "Failed"),
    "blocker": ("bad", "✕", "Blocker"),
    "error": ("bad", "✕", "Could not run"),
    "unreachable": ("bad", "✕", "Unreachable"),
    "not-run": ("plain", "-", "Not run"),
    "skipped": ("plain", "-", "Skipped"),
    "note": ("plain", "i", "Note"),
    "none": ("plain", "-", "None"),
    "restarts": ("warn", "!", "Restarts"),
    "rolls-nodes": ("warn", "!", "Rolls nodes"),
    "disruptive": ("warn", "!", "Disruptive"),
    Id.ENDS_JOBS: ("bad", "✕", "Ends jobs"),
    "destroys-data": ("bad", "✕", "Destroys data"),
}
_PROBLEMS_OPEN = 12
_CHANGES_OPEN = 20


def text(report: Entry) -> str:
    digest = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
    headline = _headline(report)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=f"default-src 'none'; style-src 'sha256-{digest}'"),
        tag("title", f"{headline} | slipway {report['name']}"),
        tag("style", STYLE),
    )
    when = tag("time", report["time"].replace("T", " ").replace("Z", " UTC"), datetime=report["time"])
    header = tag("header", tag("p.quiet", f"slipway.slurm {report['name']}, ", when), tag("h1", headline))
    clusters = list(enumerate(report["clusters"]))
    worst_first = sorted(clusters, key=lambda each: fleet.STATUSES.index(each[1]["status"]))
    main = tag("main", _overview(report, worst_first), *(_cluster(*each) for each in worst_first))
    page = tag("html", head, tag("body", header, main), lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _headline(report: Entry) -> str:
    counts, total = report["counts"], len(report["clusters"])
    words = {
        "failed": "failed",
        "unreachable": "unreachable",
        "not-run": "not run",
        "warning": "with warnings",
        "ok": "OK",
    }
    parts = [f"{counts[status]} {word}" for status, word in words.items() if counts[status]]
    if len(parts) == 1:
        return f"{counted(total, 'cluster')} {words[report['status']]}"
    return f"{counted(total, 'cluster')}: {', '.join(parts)}"


def _badge(status: str) -> Element:
    tone, sign, word = _BADGES.get(status, ("plain", "-", status))
    return tag(f"span.badge.{tone}", tag("span", sign, aria_hidden="true"), f" {word}")


def _overview(report: Entry, clusters: Sequence[tuple[int, Entry]]) -> Element:
    columns = fleet.columns(report)
    rows: list[Sequence[Child]] = [
        (
            tag("a", each["name"], href=f"#c{index}"),
            _badge(each["status"]),
            *(cells[index] for cells in columns.values()),
        )
        for index, each in clusters
    ]
    return tag("nav.card", table("The fleet", ("Cluster", "Result", *columns), rows), aria_label="Clusters")


def _cluster(index: int, cluster: Entry) -> Element:
    facts = cluster["cluster"] or {}
    silent = cluster["status"] == "not-run"
    return tag(
        "section.card",
        tag("h2", cluster["name"], " ", _badge(cluster["status"]), id=f"c{index}"),
        tag("p.quiet", "The play ended before it reached this cluster.") if silent else None,
        _facts(cluster, facts) if facts else None,
        *_problems(cluster),
        *_changes(cluster["changes"]),
        *(_cost(cluster["run"], cluster["cost"]) if cluster["changes"] and "cost" in cluster else ()),
        *(page_nodes.node_map(facts["node_map"]) if "node_map" in facts else ()),
        *(page_nodes.segments(facts["segment_capacity"]) if "segment_capacity" in facts else ()),
        *_details(cluster, facts),
        aria_labelledby=f"c{index}",
    )


def _facts(cluster: Entry, facts: Entry) -> Element:
    jobs = ", ".join(f"{count:,} {state}" for state, count in facts.get("job_counts", {}).items())
    links = [
        tag("a", title.capitalize(), href=url, rel="noreferrer")
        for title, url in facts.get("dashboards", {}).items()
        if url.startswith(("https://", "http://"))
    ]
    pairs = {
        "Platform": fleet.platform_in_words(cluster),
        "Slurm": facts["versions"].get("slurm"),
        "Kubernetes": facts["versions"]["kubernetes"],
        "Namespace": facts["namespace"],
        "Database": facts.get("database", {}).get("backend"),
        "Jobs": (jobs or "none") if "job_counts" in facts else None,
        "Dashboards": tag("span.links", *links) if links else None,
    }
    return _terms(pairs)


def _terms(pairs: Mapping[str, Child]) -> Element:
    given = {term: value for term, value in pairs.items() if value is not None}
    return tag("dl", *(tag("div", tag("dt", term), tag("dd", value)) for term, value in given.items()))


def _problems(cluster: Entry) -> Iterator[Element]:
    found = fleet.problems(cluster)
    pressing = [_problem(*each) for each in found if each[1]["severity"] != "note"]
    if pressing:
        yield tag("h3", "What needs attention")
        yield tag("ul.problems", *pressing[:_PROBLEMS_OPEN])
    if rest := pressing[_PROBLEMS_OPEN:]:
        yield folded(f"{len(rest):,} more", tag("ul.problems", *rest))


def _problem(checks: Sequence[str], finding: Entry) -> Element:
    against = f"check{'s' * (len(checks) > 1)} {', '.join(checks)}" if checks else None
    return tag(
        f"li.{_BADGES[finding['severity']][0]}",
        tag(
            "p.top",
            _badge(finding["severity"]),
            tag("b", finding["id"]),
            tag("code", finding["path"]),
            tag("span.quiet", against),
        ),
        tag("p.cause", finding["reason"]),
        tag("p.fix", tag("b", "Fix: "), finding["fix"]),
    )


def _changes(changes: Sequence[Entry] | None) -> Iterator[Element]:
    if changes is None:
        return
    yield tag("h3", "Changes")
    rows = [
        (f"{each['kind']} {each['name']}", each["action"], _badge(each["impact"]), each["detail"]) for each in changes
    ]
    listed = table("Changes", ("Object", "Action", "Cost", "Detail"), rows)
    yield folded(counted(len(rows), "change"), listed, opened=len(rows) <= _CHANGES_OPEN) if rows else tag("p", "None.")


def _cost(run: str, cost: Entry) -> Iterator[Element]:
    def capacity(of: Entry) -> str | None:
        sizes = f"{counted(of['nodes'], 'node')}, {counted(of['cpus'], 'CPU')}, {counted(of['gpus'], 'GPU')}"
        return sizes if of["nodes"] else None

    yield tag("h3", "What it costs")
    yield _terms(
        {
            "Playbook": run,
            "Nodes that roll": f"{len(cost['rolling_nodes']):,}",
            "Nodes that go": f"{len(cost['leaving_nodes']):,}",
            "Jobs on them": f"{len(cost['jobs']):,}",
            "Their users": some(cost["users"]) or None,
            "Longest time left": cost["longest_time_left"] or None,
            "Out at once": capacity(cost["out_at_once"]),
            "Lost for good": capacity(cost["capacity_lost"]),
        }
    )
    if final := [tag("li.bad", tag("b", "Cannot be undone: "), each) for each in cost["irreversible"]]:
        yield tag("ul.problems", *final)
    if jobs := [(each["id"], each["user"], some(each["nodes"]), each["time_left"]) for each in cost["jobs"]]:
        yield folded(
            counted(len(jobs), "job"), table("Jobs on those nodes", ("Job", "User", "Nodes", "Time left"), jobs)
        )


def _details(cluster: Entry, facts: Entry) -> Iterator[Element]:
    parts = list(_folds(cluster, facts))
    yield from (tag("h3", "Details"), *parts) if parts else ()


def _folds(cluster: Entry, facts: Entry) -> Iterator[Element]:
    if checks := cluster["checks"]:
        rows = [(each["name"], _badge(each["status"]), each["title"], each["summary"]) for each in checks]
        yield folded(
            f"Checks: {fleet.checks_in_words(cluster)}",
            table("Checks", ("Check", "Result", "Shows that", "Found"), rows),
        )
    if partitions := facts.get("partitions"):
        listed = [
            (each["name"] + " (default)" * each["default"], each["state"], f"{each['nodes']:,}", f"{each['idle']:,}")
            for each in partitions
        ]
        yield folded(
            counted(len(listed), "partition"), table("Partitions", ("Partition", "State", "Nodes", "Idle"), listed)
        )
    if login := facts.get("login"):
        listed = [
            (each["service"], ", ".join(each["addresses"]) or each["host"], str(each["port"]), str(each["ready_pods"]))
            for each in login
        ]
        titles = ("Service", "Address", "Port", "Ready pods")
        yield folded(counted(len(listed), "login Service"), table("Login Services", titles, listed))
    if notes := [_problem(*each) for each in fleet.problems(cluster) if each[1]["severity"] == "note"]:
        yield folded(counted(len(notes), "note"), tag("ul.problems", *notes))
