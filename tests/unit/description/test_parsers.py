"""Quantities, placement, and Slurm's output."""

from fractions import Fraction

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.quantity import amount, size_text
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import image_values, slurm_release
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.placement import Placement
from ansible_collections.slipway.slurm.plugins.module_utils._slurm import hostlist, state
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("text", "value"),
    [("500m", Fraction(1, 2)), ("1.5Gi", 3 * 2**29), ("2k", 2000), ("1e3", 1000), ("1E", 10**18), (8, 8), (".5", 0.5)],
)
def test_quantities(text, value):
    assert amount(text) == value


@pytest.mark.parametrize("text", ["", "1GB", "1gi", "1K", "-1", "1e999999999", "1 Gi", "9" * 5000, "٣"])
def test_what_is_no_quantity(text):
    with pytest.raises(ValueError, match="not a Kubernetes quantity"):
        amount(text)


@given(st.integers(0, 2**60))
def test_a_size_reads_back(size):
    assert amount(size_text(Fraction(size))) == size


@pytest.mark.parametrize(
    ("image", "release"),
    [("r:5000/slurmd:25.11-ubuntu24.04", "25.11"), ("a/b:v25.05.3-coreweave.1@sha256:00", "25.05"), ("a:1", None)],
)
def test_images(image, release):
    assert slurm_release(image) == release
    assert ":".join(image_values(image).values()) == image


def test_host_lists():
    assert hostlist.hosts("a-[0-1,09-10],b,r[1-2]n[3]") == {"a-0", "a-1", "a-09", "a-10", "b", "r1n3", "r2n3"}
    assert hostlist.hosts("") == set()


@pytest.mark.parametrize("text", ["a[0-999999999999]", "a[0-9999]b[0-9999]", "a[1", "a[x]", "a[-]"])
def test_a_host_list_that_is_malformed_or_too_long_is_refused(text):
    with pytest.raises(ValueError, match=r"host list|invalid literal"):
        hostlist.hosts(text)


def test_a_reason_is_text_whatever_it_holds():
    (node, other) = state.parse_nodes(
        "NodeName=g-0 CPUEfctv=6 Gres=gpu:h100:2(S:0),gpu:1,shard:8 RealMemory=9000 MemSpecLimit=1000"
        " State=MIXED+DRAIN+DYNAMIC_NORM Reason=fan State=IDLE [x] [root@2026-01-02T03:04:05] Comment=c\n"
        "NodeName=c-0 Gres=(null) State=DOWN+NOT_RESPONDING\n"
    )
    assert (node.cpus, node.memory_mib, node.gpus, node.reason) == (6, 8000, 3, "fan State=IDLE [x]")
    assert (node.busy, node.drained, node.usable, other.usable, other.gpus) == (True, True, True, False, 0)


def test_jobs():
    running, done = state.parse_jobs("7|RUNNING|a,b|c-[0-1]|c-1|1-00:00:00|ada\n8|COMPLETED|a|c-0||0:00|bob\n")
    assert (running.nodes, running.required_nodes, running.partitions) == ({"c-0", "c-1"}, {"c-1"}, ("a", "b"))
    assert (running.holds_nodes, done.holds_nodes) == (True, False)


def node(taints=(), **labels):
    allocatable = {"cpu": "8", "pods": "110"}
    return {"metadata": {"labels": labels}, "spec": {"taints": list(taints)}, "status": {"allocatable": allocatable}}


TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
TERMS = [{"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": ["a"]}]}]
AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": TERMS}}}


@pytest.mark.parametrize(
    ("placement", "candidate", "room", "obstacle"),
    [
        (Placement({"cpu": "2"}), node(), 1, None),
        (Placement({"cpu": "2500m"}, alone=False), node(), 3, None),
        (Placement({"nvidia.com/gpu": 1}), node(), 0, "short of nvidia.com/gpu"),
        (Placement(), node([TAINT]), 0, "tainted gpu"),
        (Placement(tolerations=[{"key": "gpu", "value": "no"}]), node([TAINT]), 0, "tainted gpu"),
        (Placement(tolerations=[{"operator": "Exists"}]), node([TAINT]), 1, None),
        (Placement(node_selector={"pool": "b"}), node(pool="a"), 0, "without the wanted labels"),
        (Placement(affinity=AFFINITY), node(pool="a"), 0, "without the wanted labels"),
        (Placement(affinity=AFFINITY), node(), 1, None),
    ],
)
def test_placement(placement, candidate, room, obstacle):
    assert (placement.room(candidate), placement.obstacle(candidate)) == (room, obstacle)
