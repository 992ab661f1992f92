"""The wait for an operator that has backed off, with Kubernetes replaced by a mock."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.daemons.control_plane import await_operator
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure

from tests.support.clock import FakeClock

READY = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "a"},
    "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
}


def backed_off(wakes):
    cluster = MagicMock()
    cluster.description.timeout = 0
    cluster.clients.clock = cluster.clients.kube.clock = FakeClock()
    cluster.installed.workers = [MagicMock(needs_reconcile_trigger=True)]
    cluster.worker_pods.return_value = {"a": READY}
    kube = cluster.clients.kube
    kube.get.side_effect = lambda _: {"status": {"readyReplicas": 1} if wakes and kube.patch.called else {}}
    return cluster


def test_a_touch_makes_the_operator_count_again():
    await_operator(cluster := backed_off(wakes=True))
    assert cluster.clients.kube.get.call_count == 1


def test_an_operator_that_stays_behind_is_named():
    with pytest.raises(Failure, match="the operator counts 0 ready pods"):
        await_operator(backed_off(wakes=False))
