import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._features.report import fleet, table
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.modules import ids, run_module
from tests.support.reports import planned, verified, written
from tests.support.verifying import HOSTILE


def finding(id, severity="blocker"):
    return {"id": id, "severity": severity, "path": "here", "reason": "Why.", "fix": "How."}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key == "href"]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("results", "status", "junit"),
    [
        ([], "not-run", "error"),
        ([{"skipped": True}], "not-run", "error"),
        ([{"unreachable": True, "msg": "ssh"}], "unreachable", "error"),
        ([{"failed": True, "findings": [finding("api-unreachable")]}], "unreachable", "error"),
        ([{"failed": True, "msg": "'x' is undefined"}], "failed", "failure"),
        ([planned(), {"failed": True, "findings": [finding("ends-jobs")]}], "failed", "failure"),
        ([{"findings": [finding("cgroup-v1", "warning")]}], "warning", None),
        ([{"findings": [finding("login-cost", "note")]}], "ok", None),
        ([planned()], "ok", None),
    ],
)
def test_a_clusters_status(results, status, junit):
    files = written(hpc=results)
    assert json.loads(files["json"])["status"] == status
    (case,) = ElementTree.fromstring(files["xml"]).iter("testcase")
    assert next((each.tag for each in case if each.tag != "system-out"), None) == junit


def test_junit_shows_as_a_pass_only_what_passed():
    root = ElementTree.fromstring(written(hpc=[verified()])["xml"])
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "2"]
    assert root.find(".//failure").get("type") == "node-down"


def test_a_plan_and_a_verification_share_a_clusters_entry():
    files = written(hpc=[planned(), verified()], quiet=[{"changes": [], "findings": []}], checked=[verified()])
    hpc, quiet, checked = json.loads(files["json"])["clusters"]
    assert (hpc["name"], hpc["fingerprint"], len(hpc["changes"]), len(hpc["checks"])) == ("hpc", "1.ab.cd", 1, 6)
    assert (hpc["findings"], quiet["changes"], checked["changes"]) == ([], [], None)
    for words in ("rolls 2 nodes", "2-00:00:00", "1 node, 96 CPUs, 8 GPUs", "cannot shrink again"):
        assert words in Page(files["html"]).text


def test_a_drain_reason_stays_text():
    files = written(**{HOSTILE: [verified(HOSTILE)]})
    page = Page(files["html"])
    assert page.tags == Page(written(hpc=[verified()])["html"]).tags
    assert f"Slurm's reason: {HOSTILE}" in page.text
    assert f"Slurm's reason: {HOSTILE}" in ElementTree.fromstring(files["xml"]).find(".//failure").text
    assert f"Slurm's reason: {HOSTILE}" in "\n".join(table.lines(json.loads(files["json"])))


@settings(max_examples=30, deadline=None)
@given(st.text(st.characters(), min_size=1) | st.sampled_from(["\x1b[2J", "\ud800", "\x00", "</style>", "\u202e"]))
def test_no_reason_breaks_a_report(reason):
    files = written(hpc=[verified(reason, nodes=6)])
    ElementTree.fromstring(files["xml"].encode())
    assert Page(files["html"].encode().decode()).tags == Page(written(hpc=[verified("x", nodes=6)])["html"]).tags
    assert not {"\x1b", "\r", "\u202e"} & set("".join(table.lines(json.loads(files["json"]))))


def test_only_web_addresses_become_links():
    assert Page(written(hpc=[verified(link="javascript:alert(1)")])["html"]).links == ["#c0"]


def test_a_cause_shared_by_checks_is_told_once():
    result = verified()
    result["checks"][3] |= {"status": "error", "findings": result["checks"][2]["findings"]}
    (cluster,) = fleet.document("verify", "", {"hpc": [result]})["clusters"]
    assert [checks for checks, each in fleet.problems(cluster) if each["id"] == "slurm-silent"] == [
        ["claims", "webhook"]
    ]


@pytest.mark.parametrize(
    "arguments", [{"clusters": {"a": "b"}}, {"clusters": {"a": [{"checks": [{}]}]}}, {"clusters": {}, "name": "../x"}]
)
def test_bad_input_is_refused(arguments):
    assert ids(run_module("report", arguments)) == ["invalid-argument"]
