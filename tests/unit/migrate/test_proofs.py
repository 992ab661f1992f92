"""A phase never passes on what it could not see. Kubernetes and Slurm are mocks."""

from contextlib import ExitStack
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation, Result
from ansible_collections.slipway.slurm.plugins.module_utils._engine.run import Run
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database import connections, queue, steps
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.identity import phase
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import keys, rollback
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.secret import SecretKeyRef
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.persistent_state import (
    DatabaseAccess,
    DatabaseLocation,
    DatabaseOwner,
)

from tests.support.clock import FakeClock
from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import sunk


def cluster(**sections):
    return MagicMock(description=checked(sunk(**sections))[0], clients=MagicMock(clock=FakeClock()))


def run_on(seen):
    return Run(Operation("migrate", seen.clients, seen.description, list), Result())


@pytest.mark.parametrize(
    ("unsent", "unwatched", "warned"), [(9, True, False), (11, True, True), (69, False, False), (71, False, True)]
)
def test_a_queue_that_may_have_been_full_is_reported(unsent, unwatched, warned):
    seen = cluster()
    seen.slurm.unsent_records.return_value, seen.slurm.most_unsent_records.return_value = unsent, 100
    found = queue.review_loss(seen, unwatched=unwatched)
    assert [each.id for each in found] == ["records-may-be-lost"] * warned


def test_leaving_an_operators_database_takes_a_backup_whatever_the_setting():
    seen = cluster(upgrade={"backup": False})
    seen.platform.database_location.return_value = DatabaseLocation(DatabaseOwner.OPERATOR)
    assert steps.wants_backup(seen)


def test_the_source_is_not_taken_for_the_target_unless_slurmdbd_names_it(monkeypatch):
    seen, source = cluster(timeout=1), DatabaseAccess("moco-a-primary", 3306, "db", "me", SecretKeyRef("moco-a", "key"))
    seen.platform.database_location.return_value = DatabaseLocation(DatabaseOwner.OPERATOR, source)
    context = MagicMock(clients=seen.clients, after=seen.description, new=lambda: seen)
    both, volume = connections.Connections(context, source, "", ExitStack()), {"secretName": "another"}
    monkeypatch.setattr(connections, "daemon_pod", lambda *_: {"volumes": [{"secret": volume}]})
    with pytest.raises(Failure, match="does not name it"):
        both.await_target()
    volume["secretName"] = "moco-a"
    assert both.are_one


@pytest.mark.parametrize(("now", "found"), [({"jwt.key": "old"}, 0), ({"jwt.key": "new"}, 1), ({"odd": "new"}, 1)])
def test_the_jwt_key_is_read_back(monkeypatch, now, found):
    seen = cluster()
    monkeypatch.setattr(keys, "of_controller", lambda _: [])
    seen.clients.kube.get_all.return_value = {"made": obj("Secret", "made", "hpc", data=now)}
    old = [obj("Secret", "first", "hpc", data={"jwt.key": "old"})]
    assert [each.allow_keys[0] for each in keys.review_copied(seen, old)] == ["migration-differs:keys"] * found


def test_host_keys_that_no_pod_shows_must_be_accepted():
    seen = cluster()
    seen.desired.exec_targets, seen.clients.kube.list.return_value = {"login": MagicMock()}, []
    assert [each.allow_keys for each in keys.review_host_keys(seen)] == [("host-keys-not-carried",)]


def test_users_that_cannot_be_read_are_not_proven_but_a_rollback_goes_on(monkeypatch):
    seen = cluster()
    monkeypatch.setattr(phase.review, "resolved", lambda _: None)
    with pytest.raises(Failure, match="access-unverified"):
        phase.check_users(lambda: seen, run_on(seen))
    assert phase.check_users(lambda: seen, run_on(seen), needs_directory=False) == 0


def test_a_broken_8_can_be_left_with_the_allow_entries_of_a_restore(monkeypatch):
    def broken(*allow):
        seen = cluster(name="hpc", allow=list(allow))
        seen.slurm.jobs.side_effect = SlurmError("hpc", "no pod is running")
        return seen, run_on(seen)

    monkeypatch.setattr(rollback, "back_up", MagicMock(side_effect=Failure(blocker("database-down", "", "", ""))))
    refused = broken()
    assert [each.id for each in rollback.review_jobs(refused[0], ["opening"])] == ["ends-jobs"]
    for step, id in ((rollback.await_jobs, "ends-jobs"), (rollback.save, "restore-unsaved")):
        with pytest.raises(Failure, match=f"{id}:hpc"):
            step(*refused)
    accepted = broken("ends-jobs:hpc", "restore-unsaved:hpc")
    assert (rollback.await_jobs(*accepted), rollback.save(*accepted)) == ([], "")
