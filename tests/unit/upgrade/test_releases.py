"""Which nodes are closed because of their Slurm release, and which partitions are refused."""

import random
from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import watch
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.slurm_releases import of_another_release
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import (
    Group,
    Member,
    Moves,
    next_moves,
    reserved_moves,
)
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning import rolls
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import operation, releases, roll
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.upgrade_stages import (
    Image,
    Leg,
    Origin,
    Reach,
    Tier,
)
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node

from tests.support.clusters import SLINKY, checked


def member(name, tag, version="", outdated=True, jobs=(), ready=True):
    node = Node(name, frozenset({"MIXED" if jobs else "IDLE"}), version=version)
    return Member(name, name, outdated, ready, node=node, jobs=jobs, image=f"mirror/slurmd:{tag}")


def job(id, node, left="10:00"):
    return Job(id, "RUNNING", ("all",), frozenset({node}), frozenset(), left, "alice")


@pytest.mark.parametrize(
    ("members", "wanted", "closed"),
    [
        ([member("a", "24.11"), member("b", "26.05")], "26.05", {"a"}),
        ([member("a", "v25.05.3-coreweave.1")], "v25.11.8-coreweave.1", {"a"}),
        ([member("a", "24.11")], "25.05", set()),
        ([member("a", "26.05-ubuntu24.04")], "26.05-ubuntu26.04", set()),
        ([member("a", "25.11"), member("b", "26.05")], "25.11", {"b"}),
        # Tags that name no release: Slurm's own word counts, and slurmctld has 26.05.
        ([member("a", "own", "25.11.7"), member("b", "own", "26.05.1")], "26.05", {"a"}),
        ([member("a", "own", "25.11.7")], "next", {"a"}),
        ([member("a", "own", "25.11.7"), member("b", "next", "25.11.8")], "next", set()),
        ([member("a", "own", "26.05.1"), member("b", "next", "25.11.8")], "next", {"a"}),
        ([member("a", "own", "25.11.7"), member("b", "next", "25.11.7", ready=False)], "next", {"a"}),
    ],
)
def test_nodes_that_cannot_share_a_job_with_the_wanted_image(members, wanted, closed):
    groups = [Group("cpu", "", len(members), 1, members), Group("new", "", 1, 1, [member("n", "24.11")])]
    assert of_another_release(groups, {"cpu": f"registry/slurmd:{wanted}"}, lambda: "26.05") == closed


@pytest.mark.parametrize("seed", range(50))
def test_only_idle_reserved_nodes_go_and_only_one_until_the_image_is_proven(seed):
    rng = random.Random(seed)
    old = [member(f"n{i}", "old", jobs=(job(str(i), f"n{i}"),) * rng.randint(0, 1)) for i in range(rng.randint(2, 8))]
    new = [member("canary", "new", outdated=False, ready=rng.random() < 0.5)] * rng.randint(0, 1)
    groups = [Group(name, "new", len(some), 1, some) for name, some in (("a", old[:1] + new), ("b", old[1:]))]
    reserved = {each.name for each in old if rng.random() < 0.8}
    free = {each.name for each in old if each.name in reserved and not each.jobs}
    replace = reserved_moves(groups, reserved, Moves(), proven_images=True).replace
    assert set(replace) <= free
    assert len(replace) == (min(len(free), 1) if not new else len(free) if new[0].ready else 0)


@pytest.mark.parametrize(("healthy", "canary"), [(True, "b"), (False, "a")])
def test_a_broken_node_is_the_canary_only_if_all_are_broken(healthy, canary):
    groups = [Group("cpu", "new", 2, 2, [member("a", "old", ready=False), member("b", "old", ready=healthy)])]
    assert next_moves(groups, new_images=True, proven_images=False, only_broken=False).drain == [canary]
    assert reserved_moves(groups, {"a", "b"}, Moves(), proven_images=False).replace == [canary]


MOVING = Origin(images=(Image(Tier.WORKERS, "group cpu", "slurmd:24.11", "slurmd:26.05", {"pin": 1}),))


def halfway(monkeypatch, *members):
    """A roller, with Kubernetes and Slurm replaced by mocks, and the look that it gets."""
    groups = [Group("cpu", "slurmd:26.05", len(members), 1, members)]
    pods = {each.name: {"metadata": {"name": each.name}} for each in members}
    look = watch.Look(groups, pods, {each.name: each.node for each in members}, ())
    monkeypatch.setattr(roll, "glance", lambda _: look)
    seen = MagicMock(description=checked(SLINKY)[0])
    seen.clients.kube.get.return_value, seen.platform.operator_drain_prefix = None, "operator: "
    seen.slurm.read.side_effect = lambda parse, *_: parse("ReservationName=slipway_roll Users=root Nodes=old,stuck\n")
    return roll.Roller(seen, MagicMock(origin=MOVING), MagicMock(), deadline=float("inf")), look


@pytest.mark.parametrize(("works", "found"), [(True, "upgrade-halted"), (False, "rolled-back")])
def test_the_workers_are_not_taken_back_from_a_release_on_which_nodes_work(monkeypatch, works, found):
    roller, _ = halfway(monkeypatch, member("old", "24.11"), member("new", "26.05", outdated=False, ready=works))
    monkeypatch.setattr(operation._Run, "_apply_own", lambda *_: None)
    monkeypatch.setattr(roller, "run", lambda _: None)
    upgrade = operation._Run(MagicMock(), MagicMock(), roller, MagicMock(), 0, operation.Upgraded())
    assert upgrade._retreat(Leg("workers", MOVING.images, {}, {"pin": 1}, Reach.ALL)).id == found


def test_one_broken_pod_does_not_keep_the_closed_nodes_from_being_replaced(monkeypatch):
    new = member("new", "26.05", outdated=False)
    roller, look = halfway(monkeypatch, member("old", "24.11"), new, replace(new, name="stuck", ready=False))
    monkeypatch.setattr(roller, "_check_pods", lambda _: pytest.fail("The broken pod ends the run."))
    roller._advance(look, Reach.ALL)
    assert roller.replaced == {"cpu": 1}


def test_the_plan_counts_the_closed_nodes_and_those_held_past_the_deadline(monkeypatch):
    members = [member(name, "25.11") for name in "abc"]
    monkeypatch.setattr(releases, "glance", lambda _: watch.Look([Group("cpu", "", 3, 1, members)], {}, {}, ()))
    seen = MagicMock(description=checked(SLINKY)[0])
    seen.slurm.jobs.return_value = [job("1", "a"), job("2", "b", "6-00:00:00")]
    origin = Origin(images=(Image(Tier.WORKERS, "group cpu", "slurmd:25.11", "slurmd:26.05", {}),))
    (found,) = releases.OtherReleases(seen, origin).findings()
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
    seen, group = MagicMock(), MagicMock()
    group.name = "cpu"
    image = Image(Tier.WORKERS, "group cpu", "slurmd:v25.05.3", f"slurmd:v{wanted}", {})
    seen.platform.strategy.return_value.origin = Origin(images=(image,))
    seen.worker_pods.return_value = {}
    monkeypatch.setattr(rolls, "rolling_groups", lambda *_: [group])
    assert [each.id for each in rolls.review_roll(seen, [])] == found
