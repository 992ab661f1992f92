"""What a backup asks of the cluster first, with mocks for Kubernetes and Slurm."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.data import volumes
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup import gaps
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.operation import review_readiness
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Daemon
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.coreweave.persistent_state import moco

from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import SEVEN, sunk


def test_a_backup_names_the_keys_that_it_cannot_reach():
    cluster, hidden = MagicMock(), Ref("v1", "Secret", "mysql-hpc", "moco-system")
    cluster.desired.exec_targets = {Daemon.LOGIN: MagicMock()}
    cluster.clients.kube.list.return_value = []
    cluster.persistent_state.passwords = [Ref("v1", "Secret", "own", "hpc"), hidden]
    cluster.live.peek_one = lambda ref: None if ref == hidden else [{}]
    assert [each.path for each in gaps.gaps(cluster)] == ["slipway_login", str(hidden)]


def test_a_key_is_lost_only_if_a_pod_uses_it():
    cluster = MagicMock()
    there, gone, unused = (Ref("v1", "Secret", name, "hpc") for name in ("there", "gone", "unused"))
    cluster.description.namespace = "hpc"
    cluster.persistent_state.keys = [there, gone, unused]
    cluster.live.peek_one = lambda ref: [{}] * (ref == there)
    cluster.live.find.return_value = [
        {"spec": {"volumes": [{"secret": {"secretName": each.name}} for each in (there, gone)]}}
    ]
    assert gaps.lost_keys(cluster) == [gone]


def test_mocos_secret_is_named_to_an_account_that_may_not_look_for_its_operator():
    description, live = checked(sunk(SEVEN))[0], MagicMock()
    server = obj("MySQLCluster", f"{description.name}-moco", description.namespace, "moco.cybozu.com/v1beta2")
    live.find.return_value, live.get.return_value = [], None
    live.peek.side_effect = lambda _, kind, *__, **___: [server] if kind == "MySQLCluster" else None
    assert [ref.namespace for ref in moco(description, live, "slurm_acct_db")[1]] == ["sunk"]


@pytest.mark.parametrize(
    ("operation", "ready", "found"), [("upgrade", False, 1), ("upgrade", True, 0), (None, False, 0)]
)
def test_no_backup_is_taken_of_a_database_that_an_upgrade_is_converting(operation, ready, found):
    cluster = MagicMock()
    cluster.desired.exec_targets = {Daemon.ACCOUNTING: MagicMock(container="slurmdbd")}
    status = {"name": "slurmdbd", "ready": ready, "state": {"running": {"startedAt": "then"}}}
    cluster.clients.kube.list.return_value = [obj("Pod", "dbd", "hpc", status={"containerStatuses": [status]})]
    unfinished = operation and JournalEntry(operation, "", "today")
    assert [each.id for each in review_readiness(cluster, unfinished)] == ["database-converting"] * found


@pytest.mark.parametrize(
    ("state", "records", "noted"), [("25.05", "25.11", "25.11"), ("25.05", "own", "25.05"), ("", "25.11", "")]
)
def test_a_backup_is_of_the_newest_slurm_that_wrote_in_it(monkeypatch, state, records, noted):
    spec = {"containers": [{"name": "slurmdbd", "image": f"example.org/slurmdbd:{records}"}]}
    monkeypatch.setattr(volumes, "daemon_pod", lambda *_: spec)
    assert volumes.newest_slurm(MagicMock(), MagicMock(slurm_tag=state)) == noted
