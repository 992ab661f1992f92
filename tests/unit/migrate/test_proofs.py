"""A leg never passes on what it could not see. Kubernetes and Slurm are mocks."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import SlurmError
from ansible_collections.slipway.slurm.plugins.module_utils._model.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._model.secret import SecretKeyRef
from ansible_collections.slipway.slurm.plugins.module_utils._operations.migrate import (
    database_queue,
    database_steps,
    identity,
    rebuild_back,
    rebuild_keys,
)
from ansible_collections.slipway.slurm.plugins.module_utils._operations.migrate.leg import Outcome
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.holdings import (
    DatabaseAccess,
    DatabaseSite,
    Maker,
)

from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import sunk


def cluster(**sections):
    return MagicMock(description=checked(sunk(**sections))[0])


def passage_of(seen):
    return MagicMock(after=seen.description, survey=lambda _: seen)


@pytest.mark.parametrize(
    ("unsent", "unwatched", "warned"), [(9, True, False), (11, True, True), (69, False, False), (71, False, True)]
)
def test_a_queue_that_may_have_been_full_is_reported(unsent, unwatched, warned):
    seen = cluster()
    seen.slurm.unsent_records.return_value, seen.slurm.most_unsent_records.return_value = unsent, 100
    found = database_queue.review_loss(seen, unwatched=unwatched)
    assert [each.id for each in found] == ["records-may-be-lost"] * warned


def test_leaving_an_operators_database_takes_a_backup_whatever_the_setting():
    seen = cluster(upgrade={"backup": False})
    seen.platform.database_site.return_value = DatabaseSite(Maker.OPERATOR)
    assert database_steps.wants_backup(seen)


def test_the_source_is_not_taken_for_the_target_unless_slurmdbd_names_it(monkeypatch):
    seen, source = cluster(timeout=1), DatabaseAccess("moco-a-primary", 3306, "db", "me", SecretKeyRef("moco-a", "key"))
    seen.platform.database_site.return_value = DatabaseSite(Maker.OPERATOR, source)
    move, volume = database_steps.Move(passage_of(seen), MagicMock(), Outcome()), {"secretName": "another"}
    move._source_access = source
    monkeypatch.setattr(database_steps, "daemon_pod", lambda *_: {"volumes": [{"secret": volume}]})
    with pytest.raises(Failure, match="does not name it"):
        _ = move._target_access
    volume["secretName"] = "moco-a"
    assert move._is_in_place


@pytest.mark.parametrize(("now", "found"), [({"jwt.key": "old"}, 0), ({"jwt.key": "new"}, 1), ({"odd": "new"}, 1)])
def test_the_jwt_key_is_read_back(monkeypatch, now, found):
    seen = cluster()
    monkeypatch.setattr(rebuild_keys, "of_controller", lambda _: [])
    seen.tools.kube.get_all.return_value = {"made": obj("Secret", "made", "hpc", data=now)}
    old = [obj("Secret", "first", "hpc", data={"jwt.key": "old"})]
    assert [each.consents[0] for each in rebuild_keys.review_carried(seen, old)] == ["migration-differs:keys"] * found


def test_host_keys_that_no_pod_shows_need_a_consent():
    seen = cluster()
    seen.desired.doors, seen.tools.kube.list.return_value = {"login": MagicMock()}, []
    assert [each.consents for each in rebuild_keys.review_host_keys(seen)] == [("host-keys-not-carried",)]


def test_users_that_cannot_be_read_are_not_proven_but_the_way_back_stays_open(monkeypatch):
    passage = passage_of(cluster())
    monkeypatch.setattr(identity.review, "resolved", lambda _: None)
    with pytest.raises(Failure, match="access-unverified"):
        identity._prove(passage, passage.after, Outcome())
    assert identity._prove(passage, cluster().description, Outcome()) == 0


def test_a_broken_8_can_be_left_with_the_consents_of_a_restore(monkeypatch):
    def retreat(*allow):
        seen = cluster(name="hpc", allow=list(allow))
        seen.slurm.jobs.side_effect = SlurmError("hpc", "no pod is running")
        return seen, rebuild_back.Retreat(passage_of(seen), MagicMock(), Outcome())

    monkeypatch.setattr(rebuild_back.Retreat, "_hold", lambda _: None)
    monkeypatch.setattr(rebuild_back, "back_up", MagicMock(side_effect=Failure(blocker("database-down", "", "", ""))))
    seen, refused = retreat()
    assert [each.id for each in rebuild_back.review_silence(seen, ["opening"])] == ["ends-jobs"]
    for step, id in ((refused._await_jobs, "ends-jobs"), (refused._save, "restore-unsaved")):
        with pytest.raises(Failure, match=f"{id}:hpc"):
            step()
    _, accepted = retreat("ends-jobs:hpc", "restore-unsaved:hpc")
    assert (accepted._await_jobs(), accepted._save()) == ([], "")
