"""What a change to a NodeSet costs."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Impact
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import change_between
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.changes import impact

from tests.support.clusters import SLINKY, checked


def node_set(replicas, **pod):
    spec = {"replicas": replicas, "template": {"spec": pod}}
    return {"apiVersion": "slinky.slurm.net/v1beta1", "kind": "NodeSet", "metadata": {"name": "cpu"}, "spec": spec}


@pytest.mark.parametrize(("held", "cost"), [(None, Impact.NONE), ([{"name": "pull"}], Impact.ROLLS_NODES)])
def test_a_null_that_the_chart_stored_is_no_change_to_the_pods(held, cost):
    before, after = node_set(2, imagePullSecrets=held), node_set(3)
    assert impact(checked(SLINKY)[0], change_between(Ref.of(before), before, after))[0] is cost
