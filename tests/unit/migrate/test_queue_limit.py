"""slurmctld's limit on waiting records during a database move."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database import queue

from tests.support.clusters import SLINKY, checked
from tests.support.mock_cluster import mock_cluster
from tests.support.sunk import EIGHT, SEVEN, SIX, Listed, sunk

ON_SLINKY, ON_SUNK = ("controller", "extraConfMap"), ("slurmConfig",)


def lifted(variables):
    return observe(MagicMock(), queue.unlimited(checked(variables)[0]), Listed())


@pytest.mark.parametrize(
    ("base", "keys"), [(SLINKY, ON_SLINKY), *((sunk(each), ON_SUNK) for each in (SIX, SEVEN, EIGHT))]
)
def test_the_limit_is_lifted_unless_an_override_fixes_it(base, keys):
    seen = lifted({**base, "slurm_conf": {"maxdbdmsgs": 20000}})
    conf = dig(seen.desired.files["values.yaml"], *keys)
    # As text, since Helm would write so large a number with an exponent.
    assert [value for key, value in conf.items() if key.lower() == "maxdbdmsgs"] == ["1000000000"]
    assert list(queue.review_lifting(seen)) == []

    overrides = {"MaxDBDMsgs": "20000"}
    for key in reversed(keys):
        overrides = {key: overrides}
    found = queue.review_lifting(lifted({**base, "overrides": overrides}))
    assert [each.id for each in found] == ["accounting-limit-fixed"]


@pytest.mark.parametrize(
    ("memory", "unsent", "full"), [(None, 131_072, False), (None, 131_073, True), ("16Gi", 500_000, False)]
)
def test_a_copy_gives_up_before_the_queue_fills_slurmctlds_memory(memory, unsent, full):
    seen = MagicMock(description=checked({**SLINKY, "control_plane": {"controller": {"memory": memory}}})[0])
    seen.slurm.unsent_records.return_value = unsent
    assert [each.id for each in queue.review_queue(seen)] == ["accounting-queue-full"] * full


@pytest.mark.parametrize(
    ("unsent", "limit", "full"), [(7_000, 10_000, False), (7_001, 10_000, True), (7_001, 1_000_000_000, False)]
)
def test_a_copy_under_a_limit_that_was_never_lifted_gives_up_before_records_are_discarded(unsent, limit, full):
    cluster, found = mock_cluster(), []
    cluster.slurm.unsent_records.return_value, cluster.slurm.most_unsent_records.return_value = unsent, limit
    watch = queue.watcher(cluster, found.extend)
    cluster.clients.clock.sleep(60)
    watch(0)
    assert [each.id for each in found] == ["accounting-queue-full"] * full
