"""The wait for an operator that has backed off, with Kubernetes replaced by a mock."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._model.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._operations.cluster.operator_status import await_operator

READY = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "a"},
    "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
}


def survey(wakes):
    seen = MagicMock()
    seen.description.timeout = 0
    seen.installed.workers = [MagicMock(dozes=True)]
    seen.worker_pods.return_value = {"a": READY}
    kube = seen.tools.kube
    kube.get.side_effect = lambda _: {"status": {"readyReplicas": 1} if wakes and kube.patch.called else {}}
    return seen


def test_a_touch_makes_the_operator_count_again():
    await_operator(seen := survey(wakes=True))
    assert seen.tools.kube.get.call_count == 1


def test_an_operator_that_stays_behind_is_named():
    with pytest.raises(Failure, match="the operator counts 0 ready pods"):
        await_operator(survey(wakes=False))
