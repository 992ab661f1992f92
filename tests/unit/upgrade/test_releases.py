"""Which nodes are closed because of their Slurm release, and which partitions are refused."""

import random
from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.slurm_releases import of_another_release
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import (
    WorkerGroup,
    WorkerPod,
    WorkerSnapshot,
)
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning import rolls
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import releases, roll
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.roll_order import (
    RollActions,
    next_actions,
    with_reserved,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.stages import RollScope
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.pod_trouble import troubles
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.version_changes import (
    ImageChange,
    ImageRole,
    VersionChanges,
)
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node

from tests.support.clusters import SLINKY, checked
from tests.support.mock_cluster import mock_cluster, ready_pod


def worker(name, tag, version="", outdated=True, jobs=(), ready=True):
    node = Node(name, frozenset({"MIXED" if jobs else "IDLE"}), version=version)
    return WorkerPod(name, name, outdated, ready, node=node, jobs=jobs, image=f"mirror/slurmd:{tag}")


def job(id, node, left="10:00"):
    return Job(id, "RUNNING", ("all",), frozenset({node}), frozenset(), left, "alice")


@pytest.mark.parametrize(
    ("workers", "wanted", "closed"),
    [
        ([worker("a", "24.11"), worker("b", "26.05")], "26.05", {"a"}),
        ([worker("a", "v25.05.3-coreweave.1")], "v25.11.8-coreweave.1", {"a"}),
        ([worker("a", "24.11")], "25.05", set()),
        ([worker("a", "26.05-ubuntu24.04")], "26.05-ubuntu26.04", set()),
        ([worker("a", "25.11"), worker("b", "26.05")], "25.11", {"b"}),
        # Tags that name no release: Slurm's own word counts, and slurmctld has 26.05.
        ([worker("a", "own", "25.11.7"), worker("b", "own", "26.05.1")], "26.05", {"a"}),
        ([worker("a", "own", "25.11.7")], "next", {"a"}),
        ([worker("a", "own", "25.11.7"), worker("b", "next", "25.11.8")], "next", set()),
        ([worker("a", "own", "26.05.1"), worker("b", "next", "25.11.8")], "next", {"a"}),
        ([worker("a", "own", "25.11.7"), worker("b", "next", "25.11.7", ready=False)], "next", {"a"}),
    ],
)
def test_nodes_that_cannot_share_a_job_with_the_wanted_image(workers, wanted, closed):
    groups = [WorkerGroup("cpu", "", len(workers), 1, workers), WorkerGroup("new", "", 1, 1, [worker("n", "24.11")])]
    assert of_another_release(groups, {"cpu": f"registry/slurmd:{wanted}"}, lambda: "26.05") == closed


@pytest.mark.parametrize("seed", range(50))
def test_only_idle_reserved_nodes_go_and_only_one_until_the_image_is_proven(seed):
    rng = random.Random(seed)
    old = [worker(f"n{i}", "old", jobs=(job(str(i), f"n{i}"),) * rng.randint(0, 1)) for i in range(rng.randint(2, 8))]
    new = [worker("canary", "new", outdated=False, ready=rng.random() < 0.5)] * rng.randint(0, 1)
    groups = [WorkerGroup(name, "new", len(some), 1, some) for name, some in (("a", old[:1] + new), ("b", old[1:]))]
    reserved = {each.name for each in old if rng.random() < 0.8}
    free = {each.name for each in old if each.name in reserved and not each.jobs}
    replace = with_reserved(groups, reserved, RollActions(), proven_images=True).replace
    assert set(replace) <= free
    assert len(replace) == (min(len(free), 1) if not new else len(free) if new[0].ready else 0)


@pytest.mark.parametrize(("healthy", "canary"), [(True, "b"), (False, "a")])
def test_a_broken_node_is_the_canary_only_if_all_are_broken(healthy, canary):
    groups = [WorkerGroup("cpu", "new", 2, 2, [worker("a", "old", ready=False), worker("b", "old", ready=healthy)])]
    assert next_actions(groups, new_images=True, proven_images=False, only_broken=False).drain == [canary]
    assert with_reserved(groups, {"a", "b"}, RollActions(), proven_images=False).replace == [canary]


MOVING = VersionChanges(
    images=(ImageChange(ImageRole.WORKERS, "group cpu", "slurmd:24.11", "slurmd:26.05", {"pin": 1}),)
)


def test_one_broken_pod_does_not_keep_the_closed_nodes_from_being_replaced(monkeypatch):
    new = worker("new", "26.05", outdated=False)
    workers = [worker("old", "24.11"), new, replace(new, name="stuck", ready=False)]
    pods = {each.name: ready_pod(each.name) for each in workers}
    waiting = {"name": "slurmd", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    pods["stuck"]["status"] = {"phase": "Pending", "containerStatuses": [waiting]}
    assert [each.reason for each in troubles(pods["stuck"])] == ["ImagePullBackOff"]
    groups = [WorkerGroup("cpu", "slurmd:26.05", len(workers), 1, workers)]
    snapshot = WorkerSnapshot(groups, pods, {each.name: each.node for each in workers})
    monkeypatch.setattr(roll, "read_roll", lambda _: snapshot)
    cluster = mock_cluster(answers={"reservations": "ReservationName=slipway_roll Users=root Nodes=old,stuck\n"})
    one_round = roll.WorkerRoll(cluster, MOVING, float("inf"), "upgrade")
    with pytest.raises(Failure):
        one_round.run(RollScope.ALL, MagicMock(side_effect=[None, Failure()]))
    assert one_round.replaced == {"cpu": 1}


def test_the_plan_counts_the_closed_nodes_and_those_held_past_the_deadline(monkeypatch):
    workers = [worker(name, "25.11") for name in "abc"]
    monkeypatch.setattr(
        releases, "read_workers", lambda _: WorkerSnapshot([WorkerGroup("cpu", "", 3, 1, workers)], {}, {})
    )
    cluster = MagicMock(description=checked(SLINKY)[0])
    cluster.slurm.jobs.return_value = [job("1", "a"), job("2", "b", "6-00:00:00")]
    versions = VersionChanges(images=(ImageChange(ImageRole.WORKERS, "group cpu", "slurmd:25.11", "slurmd:26.05", {}),))
    (found,) = releases.OtherReleases(cluster, versions).findings()
    assert "off 3 old nodes" in found.reason
    assert "1 of them may be held past the deadline of 14400 s, by job 2 of alice" in found.reason


def described(platform="slinky", image="slurmd:24.11", **more):
    nodes = [{"name": "new", "count": 1}, {"name": "old", "count": 1, "image": image}]
    return checked(
        {"platform": platform, "version": {"slinky": "1.2.1", "sunk": "8.3.0"}[platform], "nodes": nodes, **more}
    )[0]


def mixed(description, before=None, installed=None):
    found = rolls.mixed_partitions(MagicMock(description=description, installed=installed), before)
    return [(each.severity, *each.allow_keys[:1]) for each in found if each.id == "mixed-releases"]


@pytest.mark.parametrize(("platform", "default"), [("slinky", "26.05"), ("sunk", "v25.11.8")])
def test_a_partition_of_two_releases_is_refused_unless_it_runs_so_already(platform, default):
    both, same = described(platform), described(platform, f"slurmd:{default}")
    apart = described(platform, partitions=[{"name": name, "nodes": [name]} for name in ("new", "old")])
    assert mixed(both) == mixed(both, same, True) == mixed(both, apart, True) == [("blocker", "mixed-releases:all")]
    assert mixed(both, both, True) == mixed(both, None, True) == [("warning",)]
    assert mixed(same) == mixed(apart) == []


@pytest.mark.parametrize(
    ("more", "warned"),
    [({}, True), ({"login": {"enabled": False}}, False), ({"images": {"login": "login:24.11"}}, False)],
)
def test_a_login_pod_that_is_newer_than_a_group_is_named(more, warned):
    found = rolls.mixed_partitions(MagicMock(description=described(**more)), None)
    assert ["group old." in each.reason for each in found if each.id == "login-newer"] == [True] * warned


@pytest.mark.parametrize(("wanted", "found"), [("25.11.8", ["version-change"]), ("25.05.9", [])])
def test_create_leaves_a_roll_to_another_release_to_upgrade(monkeypatch, wanted, found):
    cluster, group = MagicMock(), MagicMock()
    group.name = "cpu"
    image = ImageChange(ImageRole.WORKERS, "group cpu", "slurmd:v25.05.3", f"slurmd:v{wanted}", {})
    cluster.upgrade_strategy.versions = VersionChanges(images=(image,))
    cluster.worker_pods.return_value = {}
    monkeypatch.setattr(rolls, "rolling_groups", lambda *_: [group])
    assert [each.id for each in rolls.review_roll(cluster, [])] == found
