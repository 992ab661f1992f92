"""The reservation around a roll that is left to the operator, with Slurm replaced by a mock."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import node_change
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.operator_roll import reserving_nodes
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.nodes.scale_in import ScaleIn
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Id, Unhealthy, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Node

from tests.support.mock_cluster import mock_cluster


def test_a_failure_keeps_its_type_and_changes_and_names_the_reserved_nodes():
    shown = "ReservationName=slipway_roll StartTime=now Nodes=cpu-0 NodeCnt=1\n"
    cluster = mock_cluster(Node("cpu-0", frozenset({"IDLE"})), answers={"reservations": shown})
    cluster.upgrade_strategy.manual_roll = None
    failure = Unhealthy(blocker(Id.WAIT_TIMEOUT, "pods", "They are not ready.", "Wait."))
    failure.changes.append(change := node_change(cluster, "cpu-0", "drains it"))
    with pytest.raises(Unhealthy) as raised, reserving_nodes(cluster, True, ScaleIn(), "create"):
        raise failure
    assert raised.value.changes == [change]
    assert [each.id for each in raised.value.findings] == [Id.WAIT_TIMEOUT, Id.NODES_RESERVED]
