from datetime import UTC, datetime

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.compute import Partition as Described
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify import (
    certificates,
    checks,
    measurements,
    nodes,
    partitions,
    probes,
    segments,
    slurm_state,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify.pods import Container, Pod, selects
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify.slurm_state import (
    ActiveJob,
    PartitionState,
)
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node, parse_nodes
from hypothesis import given
from hypothesis import strategies as st

from tests.support.certificates import certificate
from tests.support.clusters import SLINKY, checked, refusals

NOW = datetime(2030, 1, 1, 12)


def node(name="n0", state="IDLE", **fields):
    return Node(name, frozenset(state.split("+")), **{"partitions": ("all",), **fields})


def by_name(*listed):
    return {each.name: each for each in listed}


def group(*names, limits=None, **fields):
    pods = {name: Pod(name, {}, {"slurmd": Container("slurmd:1", limits=limits)}) for name in names}
    return nodes.ObservedGroup("g", fields.pop("count", len(names)), pods, **fields)


def found(verdict):
    return [(each.id, each.severity.value) for each in verdict.findings]


def chosen(**settings):
    return checked({**SLINKY, "verify": settings})[0].verify


def test_every_check_has_its_own_name_and_function():
    assert (
        len({check.name for check in checks.BUILT_IN})
        == len({check.run for check in checks.BUILT_IN})
        == len(checks.BUILT_IN)
    )


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"checks": "jobs, claims"}, ["claims", "jobs"]),
        ({"checks": ["user"], "skip": "rest,sacct,output"}, ["identity", "login", "jobs", "multi-node"]),
        ({"skip": ["kubernetes", "slurm", "user"], "gpu": "yes"}, ["gpu"]),
        ({"checks": "custom", "custom": [{"name": "mine", "script": "true"}]}, ["mine"]),
    ],
)
def test_selection(settings, names):
    assert [check.name for check in checks.selected(chosen(**settings))] == names
    assert not list(checks.validate(chosen(**settings)))


@pytest.mark.parametrize(
    ("settings", "id"),
    [
        ({"checks": "job"}, "unknown-check"),
        ({"skip": "dirft"}, "unknown-check"),
        ({"checks": "nccl"}, "missing-setting"),
        ({"checks": "jobs", "skip": "user"}, "no-check-selected"),
        ({"custom": [{"name": "jobs", "script": "true"}]}, "duplicate"),
        ({"custom": [{"name": "a", "script": "true", "where": "job", "read_only": True}]}, "invalid-value"),
    ],
)
def test_a_selection_that_would_check_less_than_it_seems_to(settings, id):
    assert [each.id for each in checks.validate(chosen(**settings))] == [id]


@pytest.mark.parametrize("settings", [{"user": "-u"}, {"job_options": ["rm"]}, {"metrics_url": "http://a/ b"}])
def test_settings_that_are_refused(settings):
    assert [id for id, _ in refusals({**SLINKY, "verify": settings})] == ["invalid-value"]


@pytest.mark.parametrize(
    ("state", "plain"),
    [
        ("IDLE+DYNAMIC_NORM", "idle"),
        ("MIXED+DRAIN", "drained"),
        ("IDLE+COMPLETING", "busy"),
        ("IDLE+RESERVED", "reserved"),
        ("IDLE+DRAIN+INVALID_REG", "down"),
        ("IDLE+NOT_RESPONDING", "down"),
        ("IDLE+CLOUD+POWERED_DOWN", "off"),
    ],
)
def test_plain_states(state, plain):
    assert slurm_state.plain_state(node(state=state)) == plain


def test_a_reason_is_not_read_for_keys():
    (read,) = parse_nodes("NodeName=a State=IDLE+DRAIN Partitions=x,y  Reason=Partitions=z [root@2030-01-01T00:00:00]")
    assert (read.partitions, read.reason) == (("x", "y"), "Partitions=z")


def test_node_states():
    known = by_name(node(), node("n1", "DOWN", reason="psu"), node("n2", "IDLE+DRAIN"), node("gone", "DOWN"))
    assert found(nodes.states([group("n0", "n1", "n2")], known)) == [
        ("node-down", "blocker"),
        ("nodes-drained", "warning"),
        ("nodes-without-pod", "warning"),
    ]
    assert ("no-usable-node", "blocker") in found(nodes.states([group("n0")], by_name(node(state="IDLE+DRAIN"))))


def test_thousands_of_reasons_make_few_findings():
    known = by_name(*(node(f"n{index}", "DOWN", reason=str(index)) for index in range(5000)))
    findings = nodes.states([group(*known)], known).findings
    assert len(findings) == 9
    assert "4,992 more nodes" in findings[-1].reason


@pytest.mark.parametrize(
    ("slurm", "described", "limits", "ids"),
    [
        ({"cpus": 8, "memory_mib": 4096}, {"cpu": "8", "memory": "4Gi"}, {"cpu": "8", "memory": "4Gi"}, []),
        ({"cpus": 128}, {"cpu": "96"}, {}, []),
        ({"cpus": 128}, {"cpu": "96"}, {"cpu": "96"}, ["cpus-differ"]),
        ({"cpus": 4}, {"cpu": "2500m"}, {"cpu": "2500m"}, []),
        ({"cpus": 4}, {"cpu": "8"}, {}, ["cpus-differ"]),
        ({"memory_mib": 8192}, {"memory": "4Gi"}, {"memory": "4Gi"}, ["memory-differs"]),
        ({"gpus": 7}, {"gpus": 8}, {}, ["gpus-missing"]),
        ({}, {}, {"amd.com/gpu": "1"}, ["gpus-missing"]),
        ({"gpus": 8}, {}, {}, ["gpus-surplus"]),
        ({"gpus": 8}, {"preset": True}, {}, []),
        ({"gpus": 8}, {}, {"nvidia.com/gpu": "8"}, []),
    ],
)
def test_resources(slurm, described, limits, ids):
    verdict = nodes.resources([group("n0", limits=limits, **described)], by_name(node(**slurm)))
    assert [each.id for each in verdict.findings] == ids


def test_a_tag_that_moved_is_a_mixed_image():
    pods = {name: Pod(name, {}, {"slurmd": Container("slurmd:25.11", f"sha256:{name}")}, name) for name in "ab"}
    (finding,) = nodes.mixed_images(
        nodes.ObservedGroup("g", 2, pods), [ActiveJob("7", "RUNNING", "zoe", nodes=frozenset("a"))]
    )
    assert "(sha256:a): a. They are held by job 7 of zoe." in finding.reason


@pytest.mark.parametrize(
    ("since", "stuck"), [("2030-01-01T11:00:00", True), ("2030-01-01T11:59:00", False), ("Unknown", False)]
)
def test_completing(since, stuck):
    known = by_name(node(state="IDLE+COMPLETING", last_busy=since))
    for queue in ([], [ActiveJob("1", "COMPLETING", nodes=frozenset(known), ended=since)]):
        assert bool(nodes.completing(known, queue, NOW, 600).findings) == stuck


def test_busy_in_a_reservation_with_no_job():
    known = by_name(node("a", "ALLOCATED+RESERVED"), node("b", "MIXED+RESERVED"), node("c", "IDLE+RESERVED"))
    assert nodes.busy_without_job(known, [ActiveJob("1", "RUNNING", nodes=frozenset("b"))]) == {"a"}


def test_partitions():
    known, groups = by_name(node(), node("n1", partitions=())), [group("n0", "n1")]
    live = by_name(
        PartitionState("all", default=True), PartitionState("old", "DRAIN"), PartitionState("theirs", "DOWN")
    )
    described = [Described(name="all"), Described(name="old", nodes=("none",), conf={"state": "drain"})]
    assert found(partitions.verdict(["all", "old", "new"], described, live, groups, known)) == [
        ("partition-missing", "blocker"),
        ("partition-incomplete", "blocker"),
        ("partition-closed", "warning"),
    ]


@pytest.mark.parametrize(("closed_ok", "severity"), [(False, "blocker"), (True, "warning")])
def test_a_caller_may_expect_closed_partitions(closed_ok, severity):
    live = by_name(PartitionState("all", "DOWN", default=True))
    assert found(partitions.verdict(["all"], [], live, [], {}, closed_ok)) == [("partition-closed", severity)]


@pytest.mark.parametrize(
    ("days", "chain", "ids"),
    [
        ([90], False, []),
        ([3], False, ["certificate-expiring"]),
        ([-1, 90], False, []),
        ([90, -1], True, ["certificate-expired"]),
        ([], False, ["certificate-unreadable"]),
    ],
)
def test_certificates(days, chain, ids):
    given = certificates.Certificates("it", b"".join(map(certificate, days)), chain)
    assert [each.id for each in certificates.verdict([given], datetime.now(UTC), 14).findings] == ids


@pytest.mark.parametrize(
    ("line", "contended", "fate", "id"),
    [
        ("1|COMPLETED|n0|said:b2s=|None", True, "finished", None),
        ("1|PENDING||(null)|Resources", True, "unproven", "probe-queued"),
        ("1|PENDING||(null)|Resources", False, "failed", "probe-held"),
        ("1|PENDING||(null)|AssocGrpCpuLimit", True, "failed", "probe-held"),
        ("1|PENDING||(null)|JobHeldAdmin", True, "failed", "probe-held"),
        ("1|RUNNING|n0|(null)|Prolog", True, "failed", "probe-failed"),
        ("1|FAILED|n0|said:b2s=|NonZeroExitCode", True, "failed", "probe-failed"),
    ],
)
def test_what_a_probes_fate_means(line, contended, fate, id):
    outcome = probes.outcome(probes.parse_job(line), "partition all", contended)
    assert (outcome.status, outcome.finding and outcome.finding.id) == (fate, id)
    assert (probes.verdict("", [outcome]).status == "passed") == (fate == "finished")


@pytest.mark.parametrize(
    ("output", "ids"),
    [
        ("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 371.2 ", []),
        ("# Out of bounds values : 4 FAILED\n# Avg bus bandwidth    : 12 ", ["nccl-wrong-values", "nccl-slow"]),
        ("Segmentation fault", ["nccl-no-result"]),
    ],
)
def test_nccl(output, ids):
    assert [each.id for each in measurements.nccl(output, 300, "a,b").findings] == ids


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('# HELP slurm_up x\nslurm_up{a="}",slurm_cluster="hpc"} 1\ngo_threads 4', []),
        ('slurm_up{a="slurm_cluster=\\"hpc\\""} 1', ["metrics-unlabelled"]),
        ('slurm_up{slurm_cluster="other"} 1', ["metrics-missing"]),
        ("<html>", ["metrics-missing"]),
    ],
)
def test_metrics(text, ids):
    assert [each.id for each in measurements.metrics(text, ["hpc"]).findings] == ids


@pytest.mark.parametrize(
    ("selector", "matches"),
    [("a=1,b in (1,2)", True), ("b notin (2, 3)", False), ("c notin (1),c!=1,!c,a", True), ("a==2", False), ("", True)],
)
def test_label_queries(selector, matches):
    assert selects(selector)({"a": "1", "b": "2"}) == matches


def racks(*states):
    known = by_name(
        *(node(f"r{rack}-{at}", state) for rack, each in enumerate(states) for at, state in enumerate(each))
    )
    return {
        f"r{rack}": frozenset(f"r{rack}-{at}" for at in range(len(each))) for rack, each in enumerate(states)
    }, known


def test_the_published_example_of_segment_capacity():
    partly = ["IDLE"] * 8 + ["IDLE+DRAIN"] * 4 + ["MIXED"] * 6
    totals = segments.capacity(segments.blocks(*racks(*[partly] * 4, ["IDLE"] * 18), [], {}), 6)
    assert (totals["usable_blocks"], totals["segments"], totals["nodes"]) == (5, 7, 42)


@pytest.mark.parametrize(
    ("job", "partition", "idle"),
    [
        ("NO", "ExclusiveTopo=NO", 2),
        ("TOPO", "", 0),
        ("TOPOOK", "", 0),
        ("OK", "ExclusiveTopo=YES", 0),
        ("OK", "Exclusive=TOPO", 0),
    ],
)
def test_an_exclusive_job_takes_its_whole_block(job, partition, idle):
    queue = slurm_state.parse_queue(f"1|RUNNING|zoe|all|r0-0|{job}|NONE|None\n")
    live = slurm_state.parse_partitions(f"PartitionName=all {partition} State=UP\n")
    blocks = segments.blocks(*racks(["MIXED", "IDLE", "IDLE"], ["IDLE"]), queue, live)
    assert [each.idle for each in blocks] == [idle, 1]


@given(
    st.lists(st.lists(st.sampled_from(["IDLE", "IDLE+DRAIN", "ALLOCATED", "DOWN"]), max_size=9), max_size=5),
    st.integers(1, 5),
)
def test_segments_are_as_many_as_can_be_taken_one_by_one(states, size):
    taken = 0
    for idle in ([state for state in each if state == "IDLE"] for each in states):
        while len(idle) >= size:
            idle, taken = idle[size:], taken + 1
    assert segments.capacity(segments.blocks(*racks(*states), [], {}), size)["segments"] == taken
