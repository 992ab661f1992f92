"""The report as JUnit XML: a suite for each cluster, and a case for each check."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .fleet import Json

# A check that proved nothing must not show as a pass.
_CHILDREN = {"failed": "failure", "error": "error", "inconclusive": "skipped", "skipped": "skipped"}
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def text(report: Json) -> str:
    root = Element("testsuites", name=f"slipway.slurm {report['name']}")
    for cluster in report["clusters"]:
        suite = SubElement(root, "testsuite", name=cluster["name"], timestamp=report["time"].removesuffix("Z"))
        suite.extend(_cases(report["name"], cluster))
        _count(suite)
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _count(holder: Element) -> None:
    holder.set("tests", str(len(holder.findall(".//testcase"))))
    for attribute, child in _COUNTED.items():
        holder.set(attribute, str(len(holder.findall(f".//{child}"))))


def _cases(run: str, cluster: Json) -> Iterator[Element]:
    host, findings = cluster["name"], cluster["findings"]
    if findings or not cluster["checks"]:
        blocked = "failed" if any(each["severity"] == "blocker" for each in findings) else "passed"
        status = {"unreachable": "error", "not-run": "error"}.get(cluster["status"], blocked)
        yield _case(host, run, status, "The play did not reach this cluster", findings)
    for check in cluster["checks"]:
        case = _case(f"{host}.{check['area']}", check["name"], check["status"], check["summary"], check["findings"])
        case.set("time", str(check["seconds"]))
        yield case


def _case(group: str, name: str, status: str, summary: str, findings: Sequence[Json]) -> Element:
    case = Element("testcase", classname=group, name=name)
    details = "\n".join("[{id}] {path}: {reason} Fix: {fix}".format_map(each) for each in findings)
    if child := _CHILDREN.get(status):
        worst = next((each for each in findings if each["severity"] == "blocker"), findings[0] if findings else None)
        kind = {"type": worst["id"]} if worst and child != "skipped" else {}
        SubElement(case, child, kind, message=worst["reason"] if worst else summary).text = details
    elif details:
        SubElement(case, "system-out").text = details
    return case
