"""Slinky's records move from the bundled MariaDB to a real MySQL server while a job runs, and back."""

import base64
import json
import re

import pytest

from sandbox.state import ADDRESS
from tests.support.certificates import certificate
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.migrating import Migrant
from tests.support.modules import MARKER, changed, ids, ok
from tests.support.mysql_server import CA, mysql_server

NAME, PORT = "moving", 3421
LEAST_LIMIT = 10_000
BUNDLED = {"backend": "mariadb", "resources": {"memory": "512Mi"}}
EXTERNAL = {"backend": "external", "host": ADDRESS, "port": PORT, "password": MARKER, "ca": CA}
DESCRIBED = {
    **SANDBOX_SLINKY,
    "name": NAME,
    "namespace": NAME,
    "nodes": [{"name": "cpu", "count": 1}],
    "login": {"enabled": False},
    "database": BUNDLED,
    "upgrade": {"verify": False},
    "slurm_conf": {"MaxDBDMsgs": LEAST_LIMIT},
}
STEPS = ("look", "backup", "build", "claim", "lift-limit", "stop", "copy", "compare", "switch", "commit", "start")
STEPS += ("keep", "restore-limit")


@pytest.fixture(scope="module")
def mysql(sandbox):
    with mysql_server(sandbox, PORT) as sql:
        sql(f"CREATE USER slurm IDENTIFIED BY '{MARKER}'; GRANT ALL ON `slurm%`.* TO slurm")
        yield lambda text: sql(text).stdout.strip()


@pytest.fixture(scope="module")
def site(sandbox, mysql):
    made = Migrant(sandbox, DESCRIBED)
    made.create()
    made.make_history()
    yield made
    sandbox.remove_namespace(NAME)


def bundled(site, sql):
    script = 'MYSQL_PWD=$MARIADB_PASSWORD mariadb -N -h 127.0.0.1 -u "$MARIADB_USER" "$MARIADB_DATABASE"'
    return site.sandbox.in_pod(NAME, f"{NAME}-mariadb-0", "sh", "-c", script, stdin=sql).strip()


def recorded(job, database="slurm_acct_db"):
    return f"SELECT state FROM {database}.{NAME}_job_table WHERE id_job = {job}"


def forget_step(site, step):
    secret = site.sandbox.kubectl("get", "secret", "-n", NAME, f"{NAME}-slipway-journal")
    journal = json.loads(base64.b64decode(secret["data"]["journal.json"]))
    del journal["done"][step]
    patch = json.dumps({"stringData": {"journal.json": json.dumps(journal)}})
    site.sandbox.run("kubectl", "patch", "secret", "-n", NAME, f"{NAME}-slipway-journal", "-p", patch)


def slurmdbd(site):
    return [pod["metadata"]["uid"] for pod in site.pods("app.kubernetes.io/name=slurmdbd")]


def test_root_cannot_log_in_over_the_network_even_on_a_volume_that_once_let_it(site):
    pod, server = f"{NAME}-mariadb-0", ("-n", NAME, f"statefulset/{NAME}-mariadb")
    (password,) = re.findall(
        "GENERATED ROOT PASSWORD: (.*)", site.sandbox.run("kubectl", "logs", "-n", NAME, pod).stdout
    )

    def as_root(host, sql="SELECT 'in'"):
        script = 'MYSQL_PWD=$0 mariadb -N -u root -h "$1" 2>&1 || true'
        return site.sandbox.in_pod(NAME, pod, "sh", "-c", script, password, host, stdin=sql).strip()

    addresses = (f"{NAME}-mariadb", "127.0.0.1")
    assert all("Access denied" in as_root(each) for each in addresses)
    assert bundled(site, "SELECT @@innodb_snapshot_isolation") == "0"

    # The accounts and the pod as they are where the image was left to its defaults.
    as_root("localhost", f"GRANT ALL ON *.* TO root@'%' IDENTIFIED BY '{password}', root@'192.0.2.%' IDENTIFIED BY 'x'")
    defaults = [{"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": []}]
    site.sandbox.run("kubectl", "patch", *server, "--type=json", "-p", json.dumps(defaults))
    site.sandbox.run("kubectl", "rollout", "status", *server, timeout=300)
    site.sandbox.wait_for("root to get in", lambda: as_root(addresses[0]) == "in")
    records = site.records()

    assert "restarts MariaDB" in str(site.call("cluster", check=True)["changes"])
    site.create()
    assert all("Access denied" in as_root(each) for each in addresses)
    assert as_root("localhost", "SELECT Host FROM mysql.user WHERE User = 'root'") == "localhost"
    assert site.records() == records


def test_a_target_with_another_certificate_is_refused_before_slurmdbd_stops(site):
    before = slurmdbd(site)
    assert ids(site.but(database={**EXTERNAL, "ca": certificate(1).decode()}).migrate()) == ["database-untrusted"]
    assert slurmdbd(site) == before


def test_a_target_with_data_is_refused_before_slurmdbd_stops(site, mysql):
    mysql("CREATE DATABASE slurm_other; CREATE TABLE slurm_other.theirs (n INT) SELECT 7 AS n")
    before = slurmdbd(site)
    assert ids(site.but(database={**EXTERNAL, "name": "slurm_other"}).migrate()) == ["database-target-not-empty"]
    assert mysql("USE slurm_other; SHOW TABLES; SELECT n FROM theirs").split() == ["theirs", "7"]
    assert slurmdbd(site) == before
    assert f"{NAME}-slipway-journal" not in site.names("secrets")


def test_the_records_move_while_jobs_run_though_the_run_is_killed(site, mysql, tmp_path):
    there, records = site.but(database=EXTERNAL), site.records()
    running = site.submit(command="until [ -e /tmp/end ]; do sleep 1; done")
    site.await_state(running, "RUNNING")

    there.kill_playbook_at("copy", tmp_path)
    assert slurmdbd(site) == []
    tables = bundled(site, "SHOW TABLES").split()
    checksums = f"CHECKSUM TABLE {', '.join(tables)}"
    source = bundled(site, checksums)
    # Each drain is a message for slurmdbd. Past its limit, slurmctld would discard those of the next job.
    event = "update NodeName=cpu-0 State=DRAIN Reason=%g\nupdate NodeName=cpu-0 State=UNDRAIN"
    site.slurm(f"seq -f '{event}' {LEAST_LIMIT + 100} | scontrol >/dev/null")
    meanwhile = site.submit()
    state = f"squeue -h -t all -j {meanwhile} -o %T"
    site.sandbox.wait_for("a job to end without slurmdbd", lambda: site.slurm(state) == "COMPLETED")
    assert int(site.slurm("sdiag | sed -n 's/^DBD Agent queue size://p'")) > LEAST_LIMIT + 100
    result = ok(there.migrate())

    assert site.slurm("scontrol show config | grep MaxDBDMsgs").split()[-1] == str(LEAST_LIMIT)
    (leg,) = result["legs"]
    assert (leg["name"], leg["state"], leg["facts"]["target"]) == (
        "database",
        "done",
        f"{ADDRESS}:{PORT}/slurm_acct_db",
    )
    assert sorted(leg["facts"]["tables"]) == sorted(tables) == sorted(mysql("SHOW TABLES IN slurm_acct_db").split())
    assert leg["facts"]["tables"][f"{NAME}_job_table"]["rows"] == 3
    assert "database-unproven" not in str(result["findings"])
    assert MARKER not in str(result)
    after = site.records()
    assert [line.split("|")[0] for line in after["jobs"][2:]] == [str(meanwhile)]
    assert {**after, "jobs": after["jobs"][:2]} == records

    site.sandbox.in_pod(NAME, site.pods("app.kubernetes.io/name=slurmd")[0]["metadata"]["name"], "touch", "/tmp/end")
    site.await_state(running, "COMPLETED")
    # This goes through the procedures that slurmdbd has made anew, and compares text of the changed collation.
    site.slurm("sacctmgr -i add account optics Parent=physics; sacctmgr -i add user root Account=optics")
    assert (mysql(recorded(running)), mysql(recorded(meanwhile))) == ("3", "3")
    assert bundled(site, checksums) == source
    assert changed(there.migrate()) == changed(there.call("cluster", check=True)) == []


@pytest.fixture(scope="module")
def there(site):
    moved = site.but(database=EXTERNAL)
    ok(moved.migrate())
    return moved


@pytest.mark.soak
class TestFurtherMoves:
    def test_a_failed_comparison_leaves_the_source_serving(self, there, mysql):
        other, records = there.but(database={**EXTERNAL, "name": "slurm_next"}), there.records()
        other.migrate(kill=[("compare", False)], finish=False)
        mysql("UPDATE slurm_next.acct_table SET description = 'altered'")
        assert ids(other.migrate()) == ["database-differs"]
        assert there.records() == records
        there.await_state(job := there.submit(), "COMPLETED")
        assert (mysql(recorded(job)), mysql(recorded(job, "slurm_next"))) == ("3", "")

    def test_an_unfinished_move_goes_back_after_its_switch(self, there, mysql):
        other = there.but(database={**EXTERNAL, "name": "slurm_next"})
        other.migrate(kill=[("commit", False)], finish=False)
        result = ok(other.migrate_through_kills("back"))
        assert ["back-switch", True] in result["points"]
        there.await_state(job := there.submit(), "COMPLETED")
        assert (mysql(recorded(job)), mysql(recorded(job, "slurm_next"))) == ("3", "")
        assert changed(there.call("cluster", check=True)) == []

    def test_a_journal_with_no_step_for_the_limit_resumes_on_either_side_of_the_switch(self, there, mysql):
        for name, step in (("slurm_early", "copy"), ("slurm_late", "commit")):
            other, records = there.but(database={**EXTERNAL, "name": name}), there.records()
            other.migrate(kill=[(step, False)], finish=False)
            forget_step(there, "lift-limit")
            ok(other.migrate())
            other.await_state(job := other.submit(), "COMPLETED")
            assert (mysql(recorded(job, name)), other.records()["jobs"][:-1]) == ("3", records["jobs"])
            ok(there.but(allow=[*DESCRIBED["allow"], "replaces-old-database:slurm_acct_db"]).migrate())

    def test_the_way_back_is_killed_at_every_step_and_takes_the_newer_records(self, there, site):
        there.await_state(job := there.submit(), "COMPLETED")
        records = there.records()
        assert ids(site.migrate(check=True)) == ["replaces-old-database"]
        back = site.but(allow=[*DESCRIBED["allow"], "replaces-old-database:slurm_acct_db"])
        result = ok(back.migrate_through_kills())
        assert {(step, worked) for step in STEPS for worked in (False, True)} <= set(map(tuple, result["points"]))
        assert site.records() == records
        site.await_state(later := site.submit(), "COMPLETED")
        assert (bundled(site, recorded(job)), bundled(site, recorded(later))) == ("3", "3")
        assert changed(site.call("cluster", check=True)) == []
