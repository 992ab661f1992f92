"""What a restore asks of the cluster first, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Start
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore import operation as restore
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore.steps import saved_by
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job

from tests.support.archives import FACTS
from tests.support.clusters import SLINKY, checked

RUNNING = [Job("1", "RUNNING", ("all",), frozenset({"a"}), frozenset(), "10:00", "alice")]


@pytest.mark.parametrize(
    ("done", "answer", "expected"),
    [
        (["look"], RUNNING, ["ends-jobs"]),
        (["look"], [], []),
        (["look"], SlurmError("hpc", "no pod is running"), []),
        (["look", "stop-daemons"], RUNNING, ["ends-jobs"]),
        (["look", "stop-daemons", "restart-pods"], RUNNING, []),
    ],
)
def test_a_resumed_restore_spares_jobs_that_started_since(done, answer, expected):
    cluster = MagicMock()
    cluster.installed.workers, cluster.worker_pods.return_value = [MagicMock()], {"a": {}}
    cluster.slurm.jobs.side_effect = [answer]
    entry = JournalEntry("restore", "name", "today", done=dict.fromkeys(done))
    assert [each.id for each in restore.review_jobs(cluster, Start(entry, resumed=True))] == expected


@pytest.mark.parametrize(
    ("operation", "done", "saved"),
    [
        ("restore", {"look": {}, "save": "first"}, "first"),
        ("restore", {"look": {"saved": "first"}}, "first"),
        ("restore", {"look": {}}, ""),
        ("restore", {"look": {}, "save": "first", "restart-pods": None}, ""),
        ("migrate", {"save": "first"}, ""),
    ],
)
def test_a_restore_over_another_keeps_what_that_one_saved(operation, done, saved):
    assert saved_by(JournalEntry(operation, "name", "today", done=done)) == saved


@pytest.mark.parametrize(("then", "lacking"), [(["all", "debug"], ["debug"]), (["all"], []), (None, [])])
def test_a_restore_needs_the_partitions_of_the_backup(then, lacking):
    cluster = observe(MagicMock(), checked({**SLINKY, "partitions": ["all"]})[0], Live())
    stored = DESCRIPTION.dump(checked({**SLINKY, "partitions": then})[0]) if then else {}
    reviewed = restore.review_backup(cluster, MagicMock(manifest=FACTS, description=lambda: stored))
    found = [each for each in reviewed if each.path == "slipway_partitions"]
    assert [each.allow_keys[0] for each in found] == [f"restore-lacks-partition:{name}" for name in lacking]
