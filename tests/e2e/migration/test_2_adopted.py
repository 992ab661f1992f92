"""SUNK 7.x to 8.0 with an operator that adopts the old objects, beside a neighbour that gets a plain `helm upgrade`."""

import json
from types import SimpleNamespace

import pytest

from sandbox import charts
from tests.support.clusters import desired
from tests.support.migrating import FIRST_8, PARTITIONS, Migrant, described
from tests.support.modules import changed, ids, ok
from tests.support.sunk import SEVEN

SECTIONS = {"login": {"enabled": False}, "operator": {"overrides": {"standin": {"adopt": True}}}}
STATEFUL = ("pvc/kept-slurmctld-state", "pvc/mysql-data-moco-kept-moco-0", "mysqlcluster/kept-moco")


@pytest.fixture(scope="module")
def trip(own_sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("migration")
    old, control = (Migrant(own_sandbox, described(name, SEVEN, folder, **SECTIONS)) for name in ("kept", "lost"))
    old.close_by_hand(old.populate()[2])
    control.create()
    control.slurm("sacctmgr -i add account physics")
    control.submit("--hold")
    new = old.but(
        version=FIRST_8,
        allow=[*old.description["allow"], "operator-shared:lost/lost"],
        upgrade={"requeue": {"partitions": ["main"]}},
        migrate={"stage_protocol": True},
    )
    return SimpleNamespace(old=old, new=new, control=control, folder=folder)


def uids(site):
    return [each["metadata"]["uid"] for each in site.sandbox.kubectl("get", "-n", "kept", *STATEFUL)["items"]]


def test_create_and_upgrade_refuse_the_step_and_so_does_migrate_without_its_neighbours_consent(trip):
    mark = trip.new.sandbox.audit.mark()
    assert "major-version-change" in ids(trip.new.call("cluster"))
    assert "major-version-change" in ids(trip.new.call("upgrade"))
    assert ids(trip.old.but(version=FIRST_8).migrate()) == ["operator-shared"]
    assert "update MySQLCluster/kept-moco" in changed(trip.new.migrate(check=True))
    assert trip.new.sandbox.audit.writes(mark) == []


def test_a_killed_run_is_finished_on_the_old_objects(trip):
    old, new = trip.old, trip.new
    held, before = old.held(users=False), uids(old)
    running = old.submit("--requeue", command="[ $SLURM_RESTART_COUNT ] || sleep 3000")
    old.await_state(running, "RUNNING")

    new.kill_playbook_at("install", trip.folder)
    assert "operation-unfinished" in ids(old.call("cluster"))
    assert ids(old.migrate()) == ["migration-unfinished"]
    (leg,) = ok(new.migrate())["legs"]

    assert (leg["state"], leg["facts"]["requeued"]) == ("done", [str(running)])
    assert not any(leg["facts"]["restored"].values())
    assert leg["facts"]["compared"]["jobs"] == 4
    assert uids(new) == before
    new.slurm(f"scontrol update JobId={running} StartTime=now || true")
    new.await_state(running, "COMPLETED")
    now = new.held(users=False)
    assert set(held["jobs"]) < set(now["jobs"])
    assert {**now, "jobs": []} == {**held, "jobs": [], "partitions": PARTITIONS}
    assert "protocolVersion" not in new.sandbox.kubectl("get", "slurmcluster/kept", "-n", "kept")["spec"]


def test_the_clean_up_leaves_what_was_adopted(trip):
    before = uids(trip.new)
    deleted = [each for each in changed(trip.new.migrate("clean_up")) if each.startswith("delete")]
    assert (deleted, uids(trip.new)) == (["delete Secret/kept-slipway-way-back"], before)
    assert set(trip.new.reclaim_policies().values()) == {"Delete"}


def test_a_plain_helm_upgrade_loses_the_database_and_the_state(trip):
    control = trip.control
    assert control.slurm("squeue -ah")
    assert "physics" in control.slurm("sacctmgr -nP show accounts")
    values = json.dumps(desired({**control.description, "version": FIRST_8}).files["values.yaml"])
    chart = ("slurm", "--repo", f"{charts.URL}/sunk", "--version", FIRST_8)
    claims = ("lost-slurmctld-state", "mysql-data-moco-lost-moco-0")
    # An operator that adopts makes new claims of the same names.
    old = [each["spec"]["volumeName"] for each in control.sandbox.kubectl("get", "pvc", "-n", "lost", *claims)["items"]]
    control.sandbox.run("helm", "upgrade", "lost", *chart, "-n", "lost", "--values", "-", stdin=values)
    control.sandbox.wait_for("the volumes to go", lambda: control.names("pv").isdisjoint(old))
    control.but(version=FIRST_8).create()
    assert not control.slurm("squeue -ah")
    assert "physics" not in control.slurm("sacctmgr -nP show accounts")
