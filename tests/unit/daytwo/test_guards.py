"""What drain, scale-in and destroy do and refuse, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes import reasons, scale_in
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.destroy import operation as destroy
from ansible_collections.slipway.slurm.plugins.module_utils._features.drain import operation as drain
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.persistent_state import PersistentState
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node

from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import sunk


def cluster(reason, **sections):
    seen = MagicMock(description=checked(sunk(**sections))[0])
    seen.platform.operator_drain_prefix = "k8s:"
    seen.slurm.nodes.return_value = {"a": Node("a", frozenset(["DRAIN"] if reason else []), reason)}
    seen.slurm.jobs.return_value = []
    return seen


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
    seen = cluster(reason)
    monkeypatch.setattr(drain, "nodes_by_group", lambda _: {"cpu": ["a"]})
    drain.plan_drain(seen, drain.Selection(), "firmware", wait=False).apply()
    seen.slurm.drain.assert_called_once_with(["a"] * taken, "slipway: drain: firmware")


@pytest.mark.parametrize(("policy", "drained"), [({"scale_in": "wait"}, ["a"]), ({}, [])])
def test_a_wait_drains_nodes_also_where_the_operator_picks_them(policy, drained):
    seen = cluster("", **policy)
    leaving = scale_in.Leaving(MagicMock(leave_first=None), {"a": {}}, chosen=False)
    with scale_in.retiring(seen, scale_in.Retirement([leaving])):
        seen.slurm.drain.assert_called_once_with(drained, reasons.SCALE_IN)


@pytest.mark.parametrize(
    ("name", "key", "refused"),
    [("any", "password", True), ("any", "mysql-root-password", True), ("used", "own", True), ("any", "jwt.key", False)],
)
def test_a_purge_of_keys_asks_before_it_takes_a_kept_databases_password(name, key, refused):
    purged, claim = obj("Secret", name, "hpc", data={key: "eA=="}), obj("PersistentVolumeClaim", "data", "hpc")
    parts = MagicMock(kept=[(destroy.CLAIMS, claim)], purged=[purged], removals=[])
    holdings = PersistentState("hpc", "/state", passwords=[Ref("v1", "Secret", "used", "hpc")])
    assert [each.id for each in destroy._kept(None, parts, holdings)] == ["kept", *["deletes-stateful"] * refused]
