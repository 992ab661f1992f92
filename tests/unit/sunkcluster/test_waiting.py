"""When a SUNK cluster counts as ready, and what is said while it is not."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.clock import Stopwatch
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Daemon
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.coreweave import conditions, kinds, nodesets

from tests.support.clusters import checked
from tests.support.modules import obj, workload
from tests.support.sunkcluster import SMALL, Holding

DESCRIPTION, NAMESPACE = checked(SMALL)[0], "tenant-slurm"


class Clock:
    now = 0

    def __call__(self):
        return self.now


def unmet(type, reason="InProgress", message=""):
    return {"type": type, "status": "False", "reason": reason, "message": message}


def resource(kind, *listed, name="hpc", **status):
    status = {"conditions": [unmet("Ready"), *listed], **status}
    return obj(kind, name, NAMESPACE, kinds.API, spec={"nodes": [{"name": "gpu"}]}, status=status)


def pod(name, reason="", revision="1", created="2026-01-01T00:00:00Z", **labels):
    container = {"name": "main", "image": "x:1", "ready": not reason, "state": {"waiting": {"reason": reason}}}
    metadata = {"uid": name, "creationTimestamp": created, "labels": {"pod-template-hash": revision, **labels}}
    return obj("Pod", name, NAMESPACE, metadata=metadata, status={"containerStatuses": [container]})


def pool(*listed):
    spec, status = {"targetNodes": 4, "instanceType": "h100"}, {"currentNodes": 1, "conditions": list(listed)}
    return obj("NodePool", "gpu", api=kinds.NODE_POOLS, spec=spec, status=status)


def followed(cluster, *objects, seconds):
    """What is said at once, and what after that long."""
    clock = Clock()
    follow = conditions.ConditionExplainer(DESCRIPTION, {Ref.of(cluster): Stopwatch(clock)})
    first = follow(Holding(*objects), cluster)
    clock.now = seconds
    return first, follow(Holding(*objects), cluster)


def test_bootstrapping_is_told_from_a_regression():
    pending = unmet("NodeSetsAvailable", message="NodeSets not ready: [gpu (0/4 ready)]")
    new, old = resource("SunkCluster", pending), resource("SunkCluster", pending, lastReadyTime="2026-12-01T10:00:00Z")
    assert conditions.ready("hpc", Stopwatch(), new) == (
        "it is bootstrapping, and has never been ready:"
        " NodeSetsAvailable is False (InProgress: NodeSets not ready: [gpu (0/4 ready)])"
    )
    assert conditions.ready("hpc", Stopwatch(), old).startswith(
        "it was ready at 2026-12-01T10:00:00Z, and has regressed"
    )


def test_conditions_lead_through_the_slurm_cluster_to_the_pod():
    below = resource("SlurmCluster", unmet("SlurmctldAvailable")), pod("hpc-controller-1", "ImagePullBackOff")
    neighbour = pod("other-controller-1", "ErrImagePull", **{"app.kubernetes.io/instance": "other"})
    first, later = followed(resource("SunkCluster", unmet("SlurmClusterAvailable")), neighbour, *below, seconds=10)
    assert "SlurmCluster/hpc: SlurmctldAvailable is False" in first
    assert "other" not in first
    assert later.id == "image-unavailable"
    assert "pod hpc-controller-1, container main: ImagePullBackOff (image x:1" in later.reason


def test_a_broken_pod_that_is_being_replaced_does_not_end_the_wait():
    pods = pod("hpc-controller-1", "ImagePullBackOff"), pod("hpc-controller-2", "Init", "2", "2026-01-02T00:00:00Z")
    _, later = followed(resource("SlurmCluster", unmet("SlurmctldAvailable")), *pods, seconds=999)
    assert later == "pod hpc-controller-2, container main: Init"


def test_missing_tokens_get_a_few_minutes():
    cluster, syncer = (
        resource("SlurmCluster", unmet("SyncerAvailable")),
        pod("hpc-syncer-1", "CreateContainerConfigError"),
    )
    assert isinstance(followed(cluster, syncer, seconds=200)[1], str)
    assert followed(cluster, syncer, seconds=400)[1].id == "pod-failing"


def test_an_error_that_lasts_ends_the_wait():
    _, later = followed(resource("SlurmCluster", unmet("DatabaseAvailable", "Error", "no CWDBCluster")), seconds=60)
    assert (later.id, "DatabaseAvailable is False (Error: no CWDBCluster)" in later.reason) == ("cluster-error", True)


def test_a_pool_over_quota_is_stuck_and_one_in_the_queue_is_not():
    cluster = resource("SunkCluster", unmet("NodePoolsAvailable"))
    _, stuck = followed(cluster, pool(unmet("Quota", "Over", "over by 3")), seconds=10)
    assert stuck.id == "nodepool-stuck"
    assert "NodePool gpu has 1 of 4 nodes of type h100: Quota is False (Over: over by 3)" in stuck.reason
    _, queued = followed(cluster, pool(unmet("Capacity", "QueuedAwaitingCapacity")), seconds=9999)
    assert queued == "NodePool gpu has 1 of 4 nodes of type h100: Capacity is False (QueuedAwaitingCapacity)"


def node_set(generation=1, spec_at="10", status_at="20", **counts):
    writes = [{"time": spec_at, "fieldsV1": {"f:spec": {}}}, {"time": status_at, "fieldsV1": {"f:status": {}}}]
    status = {"currentNumberScheduled": 4, "updatedNumberScheduled": 4, "numberReady": 4, **counts}
    metadata = {"generation": generation, "managedFields": writes}
    return obj("NodeSet", "hpc-gpu", NAMESPACE, kinds.API, metadata=metadata, spec={"replicas": 4}, status=status)


@pytest.mark.parametrize(
    ("counts", "lacks"),
    [
        ({}, None),
        ({"updatedNumberScheduled": 3}, "3 pods are updated, and 4 should be"),
        ({"currentNumberScheduled": 5}, "5 pods are scheduled, and 4 should be"),
        (
            {"numberReady": 2, "numberFeasible": 2},
            "2 pods are ready, and 4 should be (only 2 Kubernetes nodes suit it)",
        ),
    ],
)
def test_a_node_set_is_done_when_all_its_pods_are_updated(counts, lacks):
    assert nodesets.rolled_out(Stopwatch(), node_set(2, **counts)) == lacks


def test_a_status_from_before_the_change_counts_only_once_the_operator_has_had_time():
    clock = Clock()
    watch, stale = Stopwatch(clock), node_set(2, spec_at="30")
    assert nodesets.rolled_out(watch, stale) == "the operator has not seen the current generation"
    clock.now = 11
    assert nodesets.rolled_out(watch, stale) is None


def test_doors_are_found_in_what_runs():
    name = {"app.kubernetes.io/name": "slurmctld"}
    pods = pod("hpc-controller-a-1", revision="a", **name), pod("other-controller-b-1", revision="b", **name)
    database = obj("MySQLCluster", "hpc-db", NAMESPACE, kinds.MOCO)
    doors = nodesets.exec_targets(
        DESCRIPTION, Holding(*pods, workload("hpc-accounting", NAMESPACE), database), login=False
    )
    assert doors.keys() == {Daemon.CONTROLLER, Daemon.ACCOUNTING, Daemon.DATABASE}
    assert doors[Daemon.CONTROLLER].pods == "app.kubernetes.io/name=slurmctld,pod-template-hash notin (b)"
    assert (doors[Daemon.ACCOUNTING].pods, doors[Daemon.ACCOUNTING].container) == ("app=hpc-accounting", "main")
    assert "instance=hpc-db," in doors[Daemon.DATABASE].pods
