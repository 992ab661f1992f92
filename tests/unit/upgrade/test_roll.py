"""The roll's decisions, against a model of nodes whose jobs end and whose pods start at any moment."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import workers
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.drain_rules import Drain, kept
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.workers import Group, Member
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.upgrade import Requeue
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job, Node
from hypothesis import given
from hypothesis import strategies as st

NOW = datetime(2026, 1, 31, 12, tzinfo=UTC)
OURS = f"{workers.REASON}2026-01-31T12:00:00Z"
EVERYTHING = {"new_images": True, "proven_images": True, "only_broken": False}


def job(id="1", partition="all", left="10:00"):
    return Job(id, "RUNNING", (partition,), frozenset(), frozenset(), left, "alice")


def member(name, *jobs, outdated=True, ready=True, reason="", uid="old", going=False):
    node = Node(name, frozenset({"MIXED" if jobs else "IDLE", *(["DRAIN"] if reason else [])}), reason)
    return Member(name, uid, outdated, ready, going, node, jobs, workers.drained_at(node))


def moves(*members, budget=2, **flags):
    found = workers.next_moves([Group("cpu", "new", len(members), budget, members)], **{**EVERYTHING, **flags})
    return found.drain, found.replace


@given(
    shapes=st.lists(st.tuples(st.integers(1, 6), st.integers(1, 4)), min_size=1, max_size=3),
    good=st.booleans(),
    chance=st.randoms(use_true_random=False),
)
def test_no_job_is_ended_the_budget_holds_and_a_bad_image_costs_one_node(shapes, good, chance):
    def first(name):
        return member(name, *[job()][: chance.randint(0, 1)], reason=chance.choice(["", "", "", "fan"]))

    world = [{f"{g}-{n}": first(f"{g}-{n}") for n in range(count)} for g, (count, _) in enumerate(shapes)]
    for turn in range(70):
        groups = [Group(str(g), "new", *shapes[g], list(each.values())) for g, each in enumerate(world)]
        decided = workers.next_moves(groups, **EVERYTHING)
        for nodes, (_, budget) in zip(world, shapes, strict=True):
            for name, each in nodes.items():
                happens = turn > 10 or chance.random() < 0.4
                if name in decided.replace:
                    assert each.node.drained
                    assert not each.jobs
                    nodes[name] = member(name, outdated=False, ready=False)
                elif name in decided.drain:
                    # A job may still land between the look and the drain.
                    nodes[name] = member(name, *(each.jobs or [job()][: not happens]), reason=OURS)
                elif happens:
                    nodes[name] = member(
                        name, outdated=each.outdated, ready=each.ready or good, reason=each.node.reason
                    )
            assert sum(bool(each.chosen or not each.ready) for each in nodes.values()) <= budget
    updated = sum(not each.outdated for nodes in world for each in nodes.values())
    assert updated == (sum(count for count, _ in shapes) if good else 1)


def test_the_canary_is_the_node_that_is_free_soonest_and_that_nobody_suspects():
    assert moves(member("a", job(left="UNLIMITED")), member("b", job(left="1-00:00:00"))) == (["b"], [])
    assert moves(member("a", reason="fan"), member("b"), member("c", job())) == (["b"], [])


def test_a_missing_pod_counts_against_the_budget():
    group = Group("cpu", "new", 3, 1, [member("a", outdated=False), member("b")])
    assert workers.next_moves([group], **EVERYTHING).drain == []


def test_mending_touches_only_what_is_broken():
    assert moves(member("a"), member("b", ready=False, reason="x"), only_broken=True) == ([], ["b"])


def test_past_the_deadline_no_other_node_is_taken_out():
    assert moves(member("a"), member("b", reason=OURS), new_images=False, proven_images=False) == ([], ["b"])


@pytest.mark.parametrize(("limit", "count", "nodes"), [("25%", 10, 3), ("10%", 0, 1), ("4", 2, 4), ("100%", 7, 7)])
def test_the_budget(limit, count, nodes):
    assert workers.budget(limit, count) == nodes


@pytest.mark.parametrize(
    ("policy", "waited", "expected"),
    [
        (Requeue(), 10**6, []),
        (Requeue(after=60), 59, []),
        (Requeue(after=60), 60, ["1", "2"]),
        (Requeue(partitions=("low",)), 0, ["1"]),
        (Requeue(qos=("spot",)), 0, ["2"]),
    ],
)
def test_only_jobs_that_can_be_requeued_and_hold_a_draining_node_are_due(policy, waited, expected):
    draining = member("a", job("1", "low"), job("2"), job("3", "low"), reason=OURS)
    group = Group("cpu", "new", 2, 1, [draining, member("b", job("4", "low"))])
    qos = {"1": "normal", "2": "spot", "4": "spot"}
    assert [each.id for each in workers.due(policy, [group], qos, NOW + timedelta(seconds=waited))] == expected


NOTED = {"a": Drain("old", "fan")}
STOPPED = "operator: Pod is terminating"


@pytest.mark.parametrize(
    ("noted", "now", "remembered", "lost"),
    [
        ({}, member("a", reason="fan"), NOTED, []),
        ({}, member("a", reason="slipway: drain"), {"a": Drain("old", "slipway: drain")}, []),
        ({}, member("a", reason=OURS), {}, []),
        ({}, member("a", reason=STOPPED), {}, []),
        (NOTED, member("a"), {}, []),
        (NOTED, member("a", going=True, reason=STOPPED), NOTED, ["a"]),
        (NOTED, member("a", uid="new"), NOTED, ["a"]),
        (NOTED, member("a", uid="new", ready=False, reason="fan"), NOTED, []),
        (NOTED, member("a", uid="new", reason="fan"), {"a": Drain("new", "fan")}, []),
        (NOTED, replace(member("a", uid="new"), node=None), NOTED, []),
    ],
)
def test_a_drain_is_put_back_if_it_went_with_the_pod_and_not_if_an_admin_lifted_it(noted, now, remembered, lost):
    assert kept(noted, [now], {"a": now.node} if now.node else {}, "operator: ") == (remembered, lost)
