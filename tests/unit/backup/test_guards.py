"""What a backup and a restore ask of the cluster first, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data import volumes
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup import gaps, take
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore import operation as restore
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore.steps import saved_by
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore.suitability import partition_suitability
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Daemon
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.coreweave.persistent_state import moco
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.state import Job

from tests.support.clusters import SLINKY, checked
from tests.support.modules import obj
from tests.support.sunk import SEVEN, sunk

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
    entry = JournalEntry("restore", "name", "today", done=dict.fromkeys(done))
    assert [each.id for each in restore._jobs_since(seen, entry)] == expected


def test_a_backup_names_the_keys_that_it_cannot_reach():
    seen, hidden = MagicMock(), Ref("v1", "Secret", "mysql-hpc", "moco-system")
    seen.desired.exec_targets = {Daemon.LOGIN: MagicMock()}
    seen.clients.kube.list.return_value = []
    seen.platform.holdings.return_value.passwords = [Ref("v1", "Secret", "own", "hpc"), hidden]
    seen.live.peek_one = lambda ref: None if ref == hidden else [{}]
    assert [each.path for each in gaps.gaps(seen)] == ["slipway_login", str(hidden)]


def test_a_key_is_lost_only_if_a_pod_uses_it():
    seen = MagicMock()
    there, gone, unused = (Ref("v1", "Secret", name, "hpc") for name in ("there", "gone", "unused"))
    seen.description.namespace = "hpc"
    seen.platform.holdings.return_value.keys = [there, gone, unused]
    seen.live.peek_one = lambda ref: [{}] * (ref == there)
    seen.live.find.return_value = [
        {"spec": {"volumes": [{"secret": {"secretName": each.name}} for each in (there, gone)]}}
    ]
    assert gaps.lost_keys(seen) == [gone]


def test_mocos_secret_is_named_to_an_account_that_may_not_look_for_its_operator():
    description, live = checked(sunk(SEVEN))[0], MagicMock()
    cluster = obj("MySQLCluster", f"{description.name}-moco", description.namespace, "moco.cybozu.com/v1beta2")
    live.find.return_value, live.get.return_value = [], None
    live.peek.side_effect = lambda _, kind, *__, **___: [cluster] if kind == "MySQLCluster" else None
    assert [ref.namespace for ref in moco(description, live, "slurm_acct_db")[1]] == ["sunk"]


@pytest.mark.parametrize(
    ("operation", "ready", "found"), [("upgrade", False, 1), ("upgrade", True, 0), (None, False, 0)]
)
def test_no_backup_is_taken_of_a_database_that_an_upgrade_is_converting(monkeypatch, operation, ready, found):
    seen = MagicMock()
    seen.desired.exec_targets = {Daemon.ACCOUNTING: MagicMock(container="slurmdbd")}
    status = {"name": "slurmdbd", "ready": ready, "state": {"running": {"startedAt": "then"}}}
    seen.clients.kube.list.return_value = [obj("Pod", "dbd", "hpc", status={"containerStatuses": [status]})]
    monkeypatch.setattr(take, "unfinished", lambda *_: operation and JournalEntry(operation, "", "today"))
    assert [each.id for each in take._readiness(seen)] == ["database-converting"] * found


@pytest.mark.parametrize(
    ("state", "records", "noted"), [("25.05", "25.11", "25.11"), ("25.05", "own", "25.05"), ("", "25.11", "")]
)
def test_a_backup_is_of_the_newest_slurm_that_wrote_in_it(monkeypatch, state, records, noted):
    spec = {"containers": [{"name": "slurmdbd", "image": f"example.org/slurmdbd:{records}"}]}
    monkeypatch.setattr(volumes, "daemon_pod", lambda *_: spec)
    assert volumes.newest_slurm(None, MagicMock(slurm_tag=state)) == noted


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
    seen = MagicMock(description=checked(SLINKY)[0], platform=PLATFORMS["slinky"])
    stored = DESCRIPTION.dump(checked({**SLINKY, "partitions": then})[0]) if then else {}
    made = restore._partitions_then(seen, MagicMock(description=lambda: stored))
    found = partition_suitability(made, ["all"])
    assert [each.allow_keys[0] for each in found] == [f"restore-lacks-partition:{name}" for name in lacking]
