"""What a backup and a restore ask of the cluster first, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._model.journal import Entry
from ansible_collections.slipway.slurm.plugins.module_utils._model.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._model.slurm import Job
from ansible_collections.slipway.slurm.plugins.module_utils._operations.backup import restore, take
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.interface import Daemon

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
    seen = MagicMock()
    seen.installed.workers = ["cpu"]
    seen.slurm.jobs.side_effect = [answer]
    entry = Entry("restore", "name", "today", done=dict.fromkeys(done))
    assert [each.id for each in restore._jobs_since(seen, entry)] == expected


def test_a_backup_names_the_keys_that_it_cannot_reach():
    seen, hidden = MagicMock(), Ref("v1", "Secret", "mysql-hpc", "moco-system")
    seen.desired.doors = {Daemon.LOGIN: MagicMock()}
    seen.tools.kube.list.return_value = []
    seen.platform.holdings.return_value.passwords = [Ref("v1", "Secret", "own", "hpc"), hidden]
    seen.live.peek_one = lambda ref: None if ref == hidden else [{}]
    assert [each.path for each in take._gaps(seen)] == ["slipway_login", str(hidden)]
