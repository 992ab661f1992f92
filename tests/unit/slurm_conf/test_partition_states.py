"""A partition's described state is compared with the one that is applied."""

from types import SimpleNamespace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning.partition_states import (
    plan_described_states,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry

from tests.support.clusters import checked
from tests.support.sunk import EIGHT, SEVEN, sunk


def described(version, state):
    return checked({**sunk(version), "partitions": [{"name": "batch", "conf": {"State": state}}]})[0]


@pytest.mark.parametrize("installed", [SEVEN, EIGHT])
@pytest.mark.parametrize(
    ("wanted", "now", "planned"), [("UP", "down", ["sets its state from down to up"]), ("DOWN", "up", [])]
)
def test_applied_values_are_read_as_their_own_version_lays_them_out(installed, wanted, now, planned):
    before, platform = described(installed, "DOWN"), registry.PLATFORMS["sunk"]
    values = platform.final_values(before)
    seen = SimpleNamespace(
        description=described(EIGHT, wanted),
        platform=SimpleNamespace(applied_values=lambda *_: values, configuration=platform.configuration),
        installed=SimpleNamespace(version=before.version, partitions=["batch"]),
        desired=SimpleNamespace(partitions=["batch"]),
        slurm=SimpleNamespace(partition_states=lambda: {"batch": now}, set_partition_state=lambda *_: None),
        live=None,
    )
    assert [each.detail for each in plan_described_states(seen).changes] == planned
