"""What drain and scale-in do, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import reasons, scale_in
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, require
from ansible_collections.slipway.slurm.plugins.module_utils._features.drain import operation as drain
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node

from tests.support.clusters import checked
from tests.support.sunk import sunk


def drained_for(reason, **sections):
    cluster = MagicMock(description=checked(sunk(**sections))[0])
    cluster.platform.operator_drain_prefix = "k8s:"
    cluster.slurm.nodes.return_value = {"a": Node("a", frozenset(["DRAIN"] if reason else []), reason)}
    cluster.slurm.jobs.return_value = []
    return cluster


@pytest.mark.parametrize(
    ("reason", "taken"),
    [
        ("", True),
        ("slipway: upgrade since 2026-01-31T12:00:00Z", True),
        (reasons.SCALE_IN, True),
        (reasons.MIGRATE, True),
        ("k8s: pod is being updated", True),
        ("slipway: drain: cables", False),
        ("bad fan", False),
    ],
)
def test_drain_takes_over_what_would_end_by_itself(monkeypatch, reason, taken):
    cluster = drained_for(reason)
    monkeypatch.setattr(drain, "nodes_by_group", lambda _: {"cpu": ["a"]})
    drain.plan_drain(cluster, drain.Selection(), "firmware", wait=False).apply()
    cluster.slurm.drain.assert_called_once_with(["a"] * taken, "slipway: drain: firmware")


@pytest.mark.parametrize(("policy", "drained"), [({"scale_in": "wait"}, ["a"]), ({}, [])])
def test_a_wait_drains_nodes_also_where_the_operator_picks_them(policy, drained):
    cluster = drained_for("", **policy)
    leaving = scale_in.ShrinkingGroup(MagicMock(leave_first=None), {"a": {}}, chosen=False)
    with scale_in.scaling_in(cluster, scale_in.ScaleIn([leaving]), require):
        cluster.slurm.drain.assert_called_once_with(drained, reasons.SCALE_IN)


def test_a_scale_in_that_fails_names_the_nodes_that_it_leaves_drained():
    cluster = drained_for("")
    leaving = scale_in.ShrinkingGroup(MagicMock(leave_first=None), {"a": {}}, chosen=True)
    with pytest.raises(Failure) as raised, scale_in.scaling_in(cluster, scale_in.ScaleIn([leaving]), require):
        raise Failure
    assert [(each.ref.name, each.detail) for each in raised.value.changes] == [("a", "drains it")]
