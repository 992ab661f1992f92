"""A planner's account may ask for no dry run. What it works out instead is compared with the server's own answer."""

import copy
import uuid

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import MANAGER, Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import without_server_fields
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.local_apply import simulate_apply

from tests.support.modules import obj, workload

CONTAINER = {
    "env": [{"name": "A", "value": "1"}, {"name": "EMPTY", "value": ""}],
    "ports": [{"containerPort": 80}],
    "args": ["a", "b"],
    "resources": {"limits": {"cpu": "1000m", "memory": "1024Mi"}, "requests": {"cpu": 1}},
    "volumeMounts": [],
}


@pytest.fixture(scope="module")
def kube(apiserver):
    kube = Kube(Connection({"kubeconfig": str(apiserver.kubeconfig)}, {}))
    yield kube
    kube.close()


def compare(kube, first, second):
    kube.apply(first)
    live = kube.patch(Ref.of(first), {"metadata": {"labels": {"by": "hand"}}})
    assert without_server_fields(simulate_apply(live, second, MANAGER)) == without_server_fields(
        kube.apply(second, dry_run=True, force=True)
    )


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"image": "example.test/app:2"},
        {"env": CONTAINER["env"][1:]},
        {"env": [{"name": "NEW", "value": "2"}, *CONTAINER["env"]]},
        {"args": ["b"]},
        {"ports": None},
        {"resources": {"limits": {"cpu": "2"}}},
    ],
    ids=str,
)
def test_a_workload(kube, change):
    name = f"n{uuid.uuid4().hex[:8]}"
    changed = {key: value for key, value in {**CONTAINER, **change}.items() if value is not None}
    compare(kube, workload(name, "default", **copy.deepcopy(CONTAINER)), workload(name, "default", **changed))


def test_a_service_and_a_secret(kube):
    name = f"n{uuid.uuid4().hex[:8]}"
    service = [obj("Service", name, "default", spec={"ports": [{"port": 22}], "selector": {key: "x"}}) for key in "ab"]
    compare(kube, *service)
    compare(kube, *(obj("Secret", name, "default", stringData={"a": "1", "b": text}) for text in "xy"))
