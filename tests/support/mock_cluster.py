"""A stand-in Cluster for unit tests. Slurm and Kubernetes are mocks, and the clock moves only in sleeps."""

from unittest.mock import MagicMock

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.version_changes import VersionChanges

from tests.support.clock import FakeClock
from tests.support.clusters import SLINKY, checked

OPERATOR_PREFIX = "operator: "


def ready_pod(name):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "uid": name},
        "spec": {"containers": [{"name": "slurmd"}]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    }


def mock_cluster(*nodes, answers=None, versions=None, **settings):
    """It has the group cpu, with a ready pod for each of the nodes, and keeps the objects that are applied to it.

    `answers` has the output of a Slurm query, by a word of its command line.
    """
    cluster, objects = MagicMock(description=checked({**SLINKY, **settings})[0]), {}
    group = MagicMock(count=len(nodes), limits={}, gpus=0, container="slurmd", needs_reconcile_trigger=False)
    group.name = "cpu"
    cluster.desired.workers = cluster.installed.workers = [group]
    cluster.worker_pods.return_value = {node.name: ready_pod(node.name) for node in nodes}
    cluster.platform.max_unavailable, cluster.platform.operator_drain_prefix = "1", OPERATOR_PREFIX
    cluster.upgrade_strategy.versions, cluster.upgrade_strategy.chosen = versions or VersionChanges(), None
    cluster.clients.clock = cluster.clients.kube.clock = FakeClock()
    kube, slurm = cluster.clients.kube, cluster.slurm
    kube.get.side_effect = objects.get
    kube.apply.side_effect = lambda obj, force=False: objects.update({Ref.of(obj): obj})
    kube.delete.side_effect = lambda ref: objects.pop(ref, None)
    slurm.nodes.return_value, slurm.jobs.return_value = {node.name: node for node in nodes}, []
    slurm.read.side_effect = lambda parse, *argv: parse(
        next((text for word, text in (answers or {}).items() if word in " ".join(argv)), "")
    )
    return cluster
