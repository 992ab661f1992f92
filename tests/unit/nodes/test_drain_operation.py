"""The drain operation in the real runner, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation
from ansible_collections.slipway.slurm.plugins.module_utils._features.drain import operation as drain
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node

from tests.support.clusters import checked
from tests.support.sunk import sunk


@pytest.mark.parametrize("check_mode", [False, True])
def test_it_reads_no_journal_and_needs_no_lease_and_no_approval(monkeypatch, check_mode):
    cluster = MagicMock(description=checked(sunk(approved_plan="1.another"))[0])
    cluster.clients.check_mode = check_mode
    cluster.platform.operator_drain_prefix = "k8s:"
    cluster.slurm.nodes.return_value = {"a": Node("a", frozenset(), "")}
    cluster.slurm.jobs.return_value = []
    monkeypatch.setattr(drain, "nodes_by_group", lambda _: {"cpu": ["a"]})
    plan = drain.plan_drain(cluster, drain.Selection(), "firmware", wait=False)
    cluster.clients.kube.reset_mock()
    result = run_operation(drain.drain(cluster, plan))
    assert ([each.ref.name for each in result.plan.changes], result.findings) == (["a"], [])
    assert cluster.slurm.drain.called != check_mode
    assert cluster.clients.kube.mock_calls == []
