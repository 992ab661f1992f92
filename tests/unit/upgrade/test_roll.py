"""The roll's decisions, against a model of nodes whose jobs end and whose pods start at any moment."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import reasons
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.saved_drains import Drain, drains_to_keep
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import (
    WorkerGroup,
    WorkerPod,
    WorkerSnapshot,
)
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import roll, roll_order
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade.stages import RollScope
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.version_changes import VersionChanges
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mock_cluster import mock_cluster

OURS = f"{reasons.UPGRADE}2026-01-31T12:00:00Z"
EVERYTHING = {"new_images": True, "proven_images": True, "only_broken": False}


def job(id="1", partition="all", left="10:00"):
    return Job(id, "RUNNING", (partition,), frozenset(), frozenset(), left, "alice")


def worker(name, *jobs, outdated=True, ready=True, reason="", uid="old", terminating=False):
    node = Node(name, frozenset({"MIXED" if jobs else "IDLE", *(["DRAIN"] if reason else [])}), reason)
    return WorkerPod(name, uid, outdated, ready, terminating, node, jobs, reasons.drained_for_upgrade_at(node))


def moves(*workers, budget=2, **flags):
    found = roll_order.next_actions(
        [WorkerGroup("cpu", "new", len(workers), budget, workers)], **{**EVERYTHING, **flags}
    )
    return found.drain, found.replace


@given(
    shapes=st.lists(st.tuples(st.integers(1, 6), st.integers(1, 4)), min_size=1, max_size=3),
    good=st.booleans(),
    chance=st.randoms(use_true_random=False),
)
def test_no_job_is_ended_the_budget_holds_and_a_bad_image_costs_one_node(shapes, good, chance):
    def first(name):
        return worker(name, *[job()][: chance.randint(0, 1)], reason=chance.choice(["", "", "", "fan"]))

    world = [{f"{g}-{n}": first(f"{g}-{n}") for n in range(count)} for g, (count, _) in enumerate(shapes)]
    for turn in range(70):
        groups = [WorkerGroup(str(g), "new", *shapes[g], list(each.values())) for g, each in enumerate(world)]
        decided = roll_order.next_actions(groups, **EVERYTHING)
        for nodes, (_, budget) in zip(world, shapes, strict=True):
            for name, each in nodes.items():
                happens = turn > 10 or chance.random() < 0.4
                if name in decided.replace:
                    assert each.node.drained
                    assert not each.jobs
                    nodes[name] = worker(name, outdated=False, ready=False)
                elif name in decided.drain:
                    # A job may still land between the look and the drain.
                    nodes[name] = worker(name, *(each.jobs or [job()][: not happens]), reason=OURS)
                elif happens:
                    nodes[name] = worker(
                        name, outdated=each.outdated, ready=each.ready or good, reason=each.node.reason
                    )
            assert sum(bool(each.picked_at or not each.ready) for each in nodes.values()) <= budget
    updated = sum(not each.outdated for nodes in world for each in nodes.values())
    assert updated == (sum(count for count, _ in shapes) if good else 1)


def test_the_canary_is_the_node_that_is_free_soonest_and_that_nobody_suspects():
    assert moves(worker("a", job(left="UNLIMITED")), worker("b", job(left="1-00:00:00"))) == (["b"], [])
    assert moves(worker("a", reason="fan"), worker("b"), worker("c", job())) == (["b"], [])


def test_a_missing_pod_counts_against_the_budget():
    group = WorkerGroup("cpu", "new", 3, 1, [worker("a", outdated=False), worker("b")])
    assert roll_order.next_actions([group], **EVERYTHING).drain == []


def test_a_rollback_touches_only_what_is_broken():
    assert moves(worker("a"), worker("b", ready=False, reason="x"), only_broken=True) == ([], ["b"])


def test_past_the_deadline_no_other_node_is_taken_out():
    assert moves(worker("a"), worker("b", reason=OURS), new_images=False, proven_images=False) == ([], ["b"])


@pytest.mark.parametrize(("limit", "count", "nodes"), [("25%", 10, 3), ("10%", 0, 1), ("4", 2, 4), ("100%", 7, 7)])
def test_the_budget(limit, count, nodes):
    assert roll_order.max_unavailable(limit, count) == nodes


@pytest.mark.parametrize(
    ("policy", "waited", "expected"),
    [
        ({}, 10**6, []),
        ({"after": 60}, 59, []),
        ({"after": 60}, 60, ["1", "2"]),
        ({"partitions": ["low"]}, 0, ["1"]),
        ({"qos": ["spot"]}, 0, ["2"]),
    ],
)
def test_only_jobs_that_can_be_requeued_and_hold_a_draining_node_are_due(monkeypatch, policy, waited, expected):
    draining = worker("a", job("1", "low"), job("2"), job("3", "low"), reason=OURS)
    group = WorkerGroup("cpu", "new", 2, 1, [draining, worker("b", job("4", "low"))])
    nodes = {each.name: each.node for each in group.workers}
    monkeypatch.setattr(roll, "read_roll", lambda _: WorkerSnapshot([group], {}, nodes))
    answers = {"BatchFlag": "1|1|1|normal\n2|1|1|spot\n3|1|0|spot\n4|1|1|spot\n"}
    answers["ArrayJobID"] = "".join(f"{id}|{id}|N/A\n" for id in "1234")
    cluster = mock_cluster(answers=answers, upgrade={"requeue": policy})
    cluster.upgrade_strategy.requeues = False
    cluster.clients.clock.sleep(waited)
    one_round = roll.WorkerRoll(cluster, VersionChanges(), float("inf"), "upgrade")
    with pytest.raises(Failure):
        one_round.run(RollScope.ALL, Mock(side_effect=[None, Failure()]))
    assert one_round.requeued == expected


NOTED = {"a": Drain("old", "fan")}
STOPPED = "operator: Pod is terminating"


@pytest.mark.parametrize(
    ("noted", "now", "remembered", "lost"),
    [
        ({}, worker("a", reason="fan"), NOTED, []),
        ({}, worker("a", reason="slipway: drain"), {"a": Drain("old", "slipway: drain")}, []),
        ({}, worker("a", reason=OURS), {}, []),
        ({}, worker("a", reason=STOPPED), {}, []),
        (NOTED, worker("a"), {}, []),
        (NOTED, worker("a", terminating=True, reason=STOPPED), NOTED, ["a"]),
        (NOTED, worker("a", uid="new"), NOTED, ["a"]),
        (NOTED, worker("a", uid="new", ready=False, reason="fan"), NOTED, []),
        (NOTED, worker("a", uid="new", reason="fan"), {"a": Drain("new", "fan")}, []),
        (NOTED, replace(worker("a", uid="new"), node=None), NOTED, []),
    ],
)
def test_a_drain_is_put_back_if_it_went_with_the_pod_and_not_if_an_admin_lifted_it(noted, now, remembered, lost):
    assert drains_to_keep(noted, [now], {"a": now.node} if now.node else {}, "operator: ") == (remembered, lost)
