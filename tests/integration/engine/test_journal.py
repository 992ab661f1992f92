"""The journal against a real API server."""

import base64
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import unfinished
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._engine.gate import unconfirmed
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation, Step
from ansible_collections.slipway.slurm.plugins.module_utils._engine.run import cluster_lease
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation

from tests.support.killing import Point, killed_at, recording
from tests.support.modules import obj


def operate(tools, cluster, log, operation="upgrade", goal="1.2.1", **options):
    steps = [
        Step("look", lambda run: log.append("look") or ("up", len(log)), harmless=True),
        Step("close", lambda run: log.append("close")),
        Step("open", lambda run: log.append("open")),
    ]
    result = run_operation(Operation(operation, tools, cluster, lambda start: steps, goal, **options))
    if result.failed:
        raise Failure(*result.findings)
    return result.saved["look"]


@pytest.mark.parametrize(
    ("point", "expected", "seen"),
    [
        (Point("look", True), "look look close open", 2),
        (Point("close", False), "look close open", 1),
        (Point("close", True), "look close close open", 1),
        (Point("open", False), "look close open", 1),
        (Point("open", True), "look close open open", 1),
    ],
)
def test_a_second_run_goes_on_with_what_the_first_saved(tools, cluster, point, expected, seen):
    log = []
    with killed_at(point):
        operate(tools, cluster, log)
    assert (unfinished(tools, cluster) is None) == (point.step == "look")
    assert operate(tools, cluster, log) == ["up", seen]
    assert log == expected.split()
    assert unfinished(tools, cluster) is None


def test_every_step_gives_two_points(tools, cluster):
    with recording() as points:
        operate(tools, cluster, [])
    assert points == [Point(step, worked) for step in ("look", "close", "open") for worked in (False, True)]


@pytest.mark.parametrize("other", [{"operation": "rotate"}, {"goal": "1.3.0"}])
def test_another_operation_is_refused_by_name_until_the_first_is_abandoned(tools, cluster, other):
    with killed_at(Point("open", False)):
        operate(tools, cluster, [])
    log = []
    with pytest.raises(Failure, match=r"upgrade \(1.2.1\) .* at 'open'.*'operation-unfinished:upgrade'"):
        operate(tools, cluster, log, **other)
    assert log == []
    operate(tools, replace(cluster, allow=("operation-unfinished:upgrade",)), log, **other)
    assert log == ["look", "close", "open"]


def test_a_superseded_journal_stays_until_the_first_change(tools, cluster):
    with killed_at(Point("open", False)):
        operate(tools, cluster, [])
    for point, left in ((Point("look", True), "upgrade"), (Point("close", False), "restore")):
        with killed_at(point):
            operate(tools, cluster, [], "restore", supersedes=("upgrade",))
        assert unfinished(tools, cluster).operation == left


def test_a_second_run_at_the_same_time_is_refused(tools, cluster):
    with cluster_lease(tools, cluster), pytest.raises(Failure, match="run-in-progress"):
        operate(tools, cluster, [])


@pytest.mark.parametrize(("text", "why"), [(b'{"format": 2}', "format 2"), (b"[]", "not a journal"), (b"", "not a")])
def test_a_journal_that_cannot_be_read_stops_the_run(tools, cluster, text, why):
    data = {"journal.json": base64.b64encode(text).decode()}
    tools.kube.create(obj("Secret", "lab-slipway-journal", cluster.namespace, data=data))
    with pytest.raises(Failure, match=f"journal-unreadable.*{why}"):
        operate(tools, cluster, [])


@pytest.mark.parametrize(
    ("confirm", "refused"), [(["a", " lab"], False), ([], True), (["all", "*", "lab2", "true"], True)]
)
def test_only_its_own_name_confirms_a_host(confirm, refused):
    assert bool(unconfirmed("restore", "lab", confirm)) == refused
