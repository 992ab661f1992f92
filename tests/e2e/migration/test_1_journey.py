"""From SUNK 6.x on Bitnami and SSSD to 8.0, with an operator that adopts nothing. The tests follow on each other."""

from types import SimpleNamespace

import pytest

from tests.support.migrating import PARTITIONS, on_6
from tests.support.modules import changed, ids, ok

OLD_CLAIMS = {"six-slurmctld-state", "six-ssh-keys", "data-six-mysql-0", "mysql-data-moco-six-moco-0"}


@pytest.fixture(scope="module")
def trip(own_sandbox, tmp_path_factory):
    old, new = on_6(own_sandbox, tmp_path_factory.mktemp("backups"))
    jobs = old.populate()
    old.slurm("sacctmgr -i add user alice Account=physics MaxJobs=5")
    return SimpleNamespace(old=old, new=new, jobs=jobs, held=old.held(), keys=(old.jwt_key(), old.host_key()))


def test_plan_shows_the_route_and_writes_nothing(trip):
    mark = trip.new.sandbox.audit.mark()
    planned = ok(trip.new.call("plan"))
    assert (planned["run"], [leg["name"] for leg in planned["legs"]]) == (
        "migrate",
        ["upgrade", "database", "identity", "rebuild"],
    )
    assert sum(line.startswith(("  Downtime: ", "  Way back: ")) for line in planned["text"]) == 8
    assert ids(trip.new.call("migrate")) == ["not-confirmed"]
    assert ids(trip.new.migrate(changed={"approved_plan": "1.other"})) == ["plan-differs"]
    assert trip.new.sandbox.audit.writes(mark) == []
    trip.fingerprint = planned["fingerprint"]


def test_it_stops_after_the_leg_that_is_asked_for(trip):
    done = ok(trip.new.but(migrate={"stop_after": "upgrade"}, approved_plan=trip.fingerprint).migrate())
    assert [(leg["name"], leg["state"]) for leg in done["legs"]] == [("upgrade", "done")]
    assert done["legs"][0]["backup"]
    assert changed(trip.new.but(migrate={"stop_after": "upgrade"}).migrate()) == []
    assert "six-slipway-journal" not in trip.new.names("secrets")


def test_every_record_association_job_and_uid_arrives(trip):
    legs = ok(trip.new.but(migrate={"stop_after": "identity"}).migrate())["legs"]
    assert [(leg["name"], leg["state"]) for leg in legs] == [("database", "done"), ("identity", "done")]
    trip.new.close_by_hand(trip.jobs[2])
    play = trip.new.play()
    assert not play.rc, play.output
    now = trip.new.held()
    # The checks after each leg have run jobs of their own.
    assert set(trip.held["jobs"]) < set(now["jobs"])
    assert {**now, "jobs": []} == {**trip.held, "jobs": [], "partitions": PARTITIONS}
    assert now["users"]["alice"][0] == "2001"
    assert (trip.new.jwt_key(), trip.new.host_key()) == trip.keys
    assert "[login-renamed]" in play.output


def test_the_queued_jobs_run_on_new_objects(trip):
    assert {"six-controller-state", *OLD_CLAIMS} <= trip.new.names("pvc")
    assert trip.new.submit("--hold") > max(trip.jobs)
    trip.new.slurm(f"scontrol release {trip.jobs[0]}")
    trip.new.await_state(f"{trip.jobs[1]}_3", "COMPLETED")


def test_nothing_is_left_for_another_run(trip):
    assert changed(trip.new.migrate()) == changed(trip.new.call("cluster")) == []


def test_only_the_clean_up_deletes_the_old_objects(trip):
    new = trip.new
    assert {new.reclaim_policies()[name] for name in OLD_CLAIMS} == {"Retain"}
    assert ids(new.call("migrate", action="clean_up")) == ["not-confirmed"]
    assert "delete MySQLCluster/six-moco" in changed(new.migrate("clean_up"))
    new.sandbox.wait_for("the old volumes to go", lambda: not OLD_CLAIMS & new.reclaim_policies().keys())
    assert (new.names("mysqlclusters"), changed(new.migrate("clean_up"))) == ({"six"}, [])
    assert set(trip.held["jobs"]) < set(new.records()["jobs"])
