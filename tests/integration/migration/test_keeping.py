"""What a migration keeps and notes, on a real API server."""

import random
import uuid

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data import retention
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation, Step
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import baseline

from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import sunk

RECLAIM = "persistentVolumeReclaimPolicy"


@pytest.fixture
def cluster(tools):
    namespace = f"keep-{uuid.uuid4().hex[:8]}"
    tools.kube.create(obj("Namespace", namespace))
    return checked(sunk(namespace=namespace))[0]


@pytest.fixture
def claim(tools, cluster):
    """Kept. Its volume is named as the namespace is."""
    name, size, modes = cluster.namespace, {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
    volume = {**modes, "capacity": size, "hostPath": {"path": "/unused"}, RECLAIM: "Delete"}
    tools.kube.create(obj("PersistentVolume", name, spec=volume))
    owners = {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "owner", "uid": "1"}]}
    spec = {**modes, "resources": {"requests": size}, "volumeName": name}
    ref = Ref.of(tools.kube.create(obj("PersistentVolumeClaim", "state", name, metadata=owners, spec=spec)))
    assert [each.id for each in retention.unprotected(tools, [ref])] == ["unprotected"]
    for _ in range(2):
        retention.keep(tools, cluster, [ref])
    return ref


def volume_of(claim):
    return Ref("v1", "PersistentVolume", claim.namespace)


def test_a_kept_claim_has_no_owner_and_its_volume_gets_its_policy_back(tools, claim):
    assert not list(retention.unprotected(tools, [claim]))
    assert "ownerReferences" not in tools.kube.get(claim)["metadata"]
    retention.reclaim_as_before(tools, tools.kube.get(claim))
    assert tools.kube.get(volume_of(claim))["spec"][RECLAIM] == "Delete"


def test_a_kept_claim_that_is_purged_takes_its_volume_along(tools, claim):
    retention.before_deletion(tools, claim)
    assert tools.kube.get(volume_of(claim))["spec"][RECLAIM] == "Delete"


@pytest.mark.parametrize(
    "undo",
    [
        lambda kube, claim: kube.patch(claim, {"metadata": {"annotations": {"helm.sh/resource-policy": None}}}),
        lambda kube, claim: kube.patch(claim, {"metadata": {"annotations": {"argocd.argoproj.io/sync-options": ""}}}),
        lambda kube, claim: kube.patch(volume_of(claim), {"spec": {RECLAIM: "Delete"}}),
        lambda kube, claim: kube.delete(claim),
    ],
    ids=["helm", "argocd", "volume", "deleted"],
)
def test_the_proof_fails_once_any_part_is_undone(tools, claim, undo):
    undo(tools.kube, claim)
    assert [(each.id, each.path) for each in retention.unprotected(tools, [claim])] == [("unprotected", str(claim))]


def test_a_census_larger_than_a_secret_is_read_back_whole_or_not_at_all(tools, cluster):
    chance = random.Random(0)
    taken = {"jobs": {str(job): chance.randbytes(6).hex() for job in range(150_000)}}

    def store_and_read(run):
        pieces = baseline.store(tools, cluster, taken)
        assert pieces > 1
        assert baseline.stored(tools, cluster, pieces) == taken
        tools.kube.delete(Ref("v1", "Secret", "hpc-slipway-census-1", cluster.namespace))
        with pytest.raises(Failure, match="journal-unreadable"):
            baseline.stored(tools, cluster, pieces)

    result = run_operation(Operation("migrate", tools, cluster, lambda start: [Step("census", store_and_read)]))
    assert (result.findings, list(result.saved)) == ([], ["census"])
