"""Today's code goes on from the journal that each frozen commit had at each step of each operation.

There are no pods, so most runs are killed as they begin a step. tests/e2e/stored finishes them on real Slurm. The tests
follow on each other, as the last ones change the clusters.
"""

import base64
import json

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.killing import Point
from tests.support.modules import ids, obj, ok
from tests.support.stored.samples import COMMITS, FIRST, SECOND, Capture, captures, read

WITH_NEW_STEPS = ("restore", "migrate-database", "migrate-database-back")
# Steps that the second commit added, each with the step after which a journal of the first goes on without it.
TOO_LATE_AFTER = {
    **dict.fromkeys(("job-id", "advance", "find-jobs", "hold-jobs"), "start-slurmctld"),
    "lift-limit": "stop",
    "restore-limit": "arrival",
}
each_commit = pytest.mark.parametrize("commit", COMMITS)


def at_each_step(wanted):
    """Where the second commit has only the first one's steps, its journals are left to `make soak`."""
    return pytest.mark.parametrize(
        ("capture", "version"),
        [
            pytest.param(
                capture,
                version,
                id=f"{commit}-{capture.name}-{version[0]}",
                marks=[pytest.mark.soak] if commit == SECOND and capture.name not in WITH_NEW_STEPS else [],
            )
            for commit in COMMITS
            for capture in captures(commit)
            for version in map(capture.during, capture.stored_steps)
            if wanted(capture.name, capture.journal_at(*version)["done"])
            # The next run first asks the new database for slurmdbd's session, and no database runs here.
            if (commit, capture.name, version[0]) != (SECOND, "migrate-database", "arrival")
        ],
    )


def needs_new_operator(name, done):
    return name == "upgrade" and "crds" in done


def assert_goes_on(stage, capture, version):
    """With the first step not done. That is the journal's own, unless the second commit has added one before it."""
    journal = capture.journal_at(*version)
    later_steps = Capture.of(SECOND, capture.name).stored_steps
    due = next(step for step in later_steps if {step, TOO_LATE_AFTER.get(step)}.isdisjoint(journal["done"]))
    points, result = stage.resume(capture, version, until=lambda point: True)
    assert points == [Point(due, False)], result and result.get("msg")
    stored = stage.kube.get(Ref.of(capture.secret))["data"]["journal.json"]
    assert json.loads(base64.b64decode(stored)) == {**journal, "step": due}


@at_each_step(lambda *journal: not needs_new_operator(*journal))
def test_it_goes_on_from_each_step(stage, capture, version):
    assert_goes_on(stage, capture, version)


@pytest.fixture(scope="module")
def new_operator(stage):
    """Installed by the resumed upgrade itself."""
    capture = Capture.of(FIRST, "upgrade")
    points, result = stage.resume(capture, capture.during("crds"), until=Point("operator", True).__eq__)
    assert ([point.step for point in points if point.worked], result) == (["crds", "operator"], None)


@at_each_step(needs_new_operator)
def test_an_upgrade_goes_on_from_each_step_under_the_new_operator(stage, new_operator, capture, version):
    assert_goes_on(stage, capture, version)


def finish(stage, commit, name, step=None, **changed):
    """The result of a run from this step, or from the last journal, whose steps are all done."""
    capture = Capture.of(commit, name)
    version = capture.during(step) if step else capture.versions[-1]
    _, result = stage.resume(capture, version, until=lambda _: False, **changed)
    ok(result)
    assert not stage.kube.get(Ref.of(capture.secret))
    return capture.journal["done"], result


def do_step(stage, commit, name, step):
    """Returns what the earlier steps had saved."""
    capture = Capture.of(commit, name)
    points, result = stage.resume(capture, capture.during(step), until=Point(step, True).__eq__)
    assert Point(step, True) in points, result.get("msg")
    return capture.journal["done"]


@each_commit
class TestWhatTheStepsSaved:
    def test_a_rotation_stores_the_chosen_password_in_a_secret_that_has_gone(self, stage, commit):
        stage.kube.delete(ref := Ref("v1", "Secret", "hpc-mariadb", "hpc"))
        chosen = do_step(stage, commit, "rotate", "database_password: store 1")["database_password: choose"]
        secret = stage.kube.get(ref)
        assert base64.b64decode(secret["data"]["password"]).decode() == chosen["value"]
        assert secret["metadata"]["annotations"] == chosen["secrets"][0]["metadata"]["annotations"]

    def test_an_upgrade_reports_its_backup_and_its_checks(self, stage, commit):
        done, result = finish(stage, commit, "upgrade")
        assert result["backup"] == done["backup"]
        assert len(done["verify"]) == 2
        assert all(each in result["findings"] for each in done["verify"])

    def test_a_restore_names_the_backup_of_what_it_replaced(self, stage, commit):
        done, result = finish(stage, commit, "restore", nodes=[{"name": "cpu", "count": 0}])
        assert (result["saved"], result["next_job_id"]) == (done["save"], 0 if commit == FIRST else 5008)

    @pytest.mark.parametrize("phase", ["upgrade", "database", "identity", "rebuild"])
    def test_a_migration_reports_its_backup(self, stage, commit, phase):
        done, result = finish(stage, commit, f"migrate-{phase}")
        assert [(leg["name"], leg["state"], leg["backup"]) for leg in result["legs"]] == [
            (phase, "done", done["backup"])
        ]

    def test_a_database_move_keeps_its_source_and_notes_what_that_held(self, stage, commit):
        stage.kube.delete(ref := Ref("v1", "Secret", "six-slipway-left", "six"))
        do_step(stage, commit, "migrate-database", "keep")
        assert stage.kube.get(ref)["data"] == read(commit, "objects/six-slipway-left.json")["data"]

    def test_a_rebuild_opens_the_partitions_that_it_noted(self, stage, commit):
        do_step(stage, commit, "migrate-rebuild", "reopen")
        assert "scontrol update PartitionName=main State=UP" in stage.commands

    def test_a_finished_rebuild_can_be_rolled_back(self, stage, commit):
        capture, secret = Capture.of(commit, "migrate-rebuild-back"), read(commit, "objects/six-slipway-way-back.json")
        stage.kube.delete(Ref.of(capture.secret))
        stage.kube.apply(secret, force=True)
        result = stage.podless.run(
            "migrate", stage.describe(capture, allow=["cleartext-ldap"]), check=True, **capture.options
        )
        assert "back-loses-work" in ids(result)


@each_commit
def test_a_destroy_deletes_what_it_had_listed(stage, commit):
    """Nothing else ties this object to the cluster."""
    stage.kube.delete(Ref("v1", "Pod", "slurmctld", "hpc"))
    stage.kube.create(orphan := obj("Secret", "hpc-accounting", "hpc"))
    finish(stage, commit, "destroy", "delete")
    assert not stage.kube.get(Ref.of(orphan))
