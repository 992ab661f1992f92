"""Upgrades of a Slinky cluster that stop halfway."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.killing import kill_at_line
from tests.support.modules import ids, ok
from tests.support.upgrading import ADMIN_REASON, UNTIL_RELEASED, Site, finding


@pytest.fixture(scope="module")
def site(own_sandbox):
    cluster = {
        "name": "hpc",
        "namespace": "hpc",
        "nodes": [{"name": "cpu", "count": 2, "memory": "1Gi"}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "login": {"enabled": False},
    }
    site = Site(own_sandbox, {**SANDBOX_SLINKY, **cluster})
    ok(site.run("cluster"))
    site.slurm("scontrol", "update", "NodeName=cpu-1", "State=DRAIN", f"Reason={ADMIN_REASON}")
    return site


def killed_playbook(site, folder, at, **changed):
    path = folder / "inventory.yml"
    path.write_text(json.dumps(inventory(hpc={**site.description, **changed})))
    command = site.sandbox.command("ansible-playbook", "-i", path, "slipway.slurm.upgrade")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=site.sandbox.state.environment(), start_new_session=True, **streams) as process:
        kill_at_line(process, at)


def test_a_killed_run_and_one_that_meets_its_deadline_are_finished_by_the_next(site, tmp_path):
    node, daemons = min(site.workers()), site.images("slurmctld")
    job = site.submit(UNTIL_RELEASED, "--requeue", f"--nodelist={node}")
    site.await_runs(job, "RUNNING")
    images, quick = {"worker": "sandbox.local/slurm:2"}, {"backup": False, "verify": False}
    killed_playbook(site, tmp_path, "Replacing node", images=images, upgrade=quick)

    late = site.run(images=images, upgrade={**quick, "deadline": 1})
    assert ids(late) == ["upgrade-deadline"]
    assert f"node {node} held by job {job} of" in finding(late, "upgrade-deadline")["reason"]

    site.release(node)
    ok(site.run(images=images, upgrade=quick))
    site.await_runs(job, "COMPLETED")
    assert (site.images("slurmd"), site.images("slurmctld")) == ({images["worker"]}, daemons)
    assert (site.drains(), site.leftovers()) == ({"cpu-1": ADMIN_REASON}, [])


def test_a_slurmdbd_that_never_started_is_taken_back(site):
    before, workers = site.images("slurmdbd"), site.worker_uids()
    images = {"accounting": "sandbox.local/slurm:26.11", "worker": next(iter(site.images("slurmd")))}
    options = {"images": images, "upgrade": {"backup": False}}
    assert ids(site.run(**options)) == ["no-backup"]
    result = site.run(**options, allow=[*site.description["allow"], "no-backup"])
    assert ids(result) == ["image-unavailable", "rolled-back"]
    assert (site.images("slurmdbd"), site.worker_uids()) == (before, workers)
    assert "hpc" in site.slurm("sacctmgr", "-nP", "show", "clusters")


@contextmanager
def slow_conversion(site):
    """A starting slurmdbd reads this table before it opens its port, and a running one never does."""
    client = 'mariadb -nN -u"$MARIADB_USER" -p"$MARIADB_PASSWORD" "$MARIADB_DATABASE"'
    command = site.sandbox.command("kubectl", "exec", "-in", "hpc", "hpc-mariadb-0", "--", "sh", "-c", client)
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=site.sandbox.state.environment(), **streams) as process:
        process.stdin.write("LOCK TABLES convert_version_table WRITE; SELECT 'locked';\n")
        assert process.stdout.readline() == "locked\n"
        yield


def test_a_conversion_outlasts_the_timeout_and_nothing_restarts_it(site):
    images = {"accounting": "sandbox.local/slurm:1", "worker": next(iter(site.images("slurmd")))}
    quick = {"backup": False, "verify": False}
    options = {"images": images, "upgrade": quick, "allow": [*site.description["allow"], "no-backup"]}

    def converting():
        statuses = (
            each for pod in site.pods("slurmdbd").values() for each in pod["status"].get("containerStatuses", ())
        )
        new = site.images("slurmdbd") == {images["accounting"]}
        return new and [each["containerID"] for each in statuses if "running" in each["state"] and not each["ready"]]

    with slow_conversion(site):
        with site.start(**options) as first:
            try:
                container = site.sandbox.wait_for("the new slurmdbd", converting, 600)
            finally:
                site.kill(first)
        other = {**options, "images": {**images, "accounting": "sandbox.local/slurm:2"}}
        assert ids(site.run(**other)) == ["database-converting"]
        late = {**options, "timeout": 1, "upgrade": {**quick, "deadline": 1}}
        assert ids(site.run(**late)) == ["database-converting"]
        assert converting() == container
    ok(site.run(**options))
    assert [pod["status"]["containerStatuses"][0]["containerID"] for pod in site.pods("slurmdbd").values()] == container
    assert site.leftovers() == []
