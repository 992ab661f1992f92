"""Upgrades of a Slinky cluster that stop halfway, and the rolls of `create`. The tests' order counts."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from sandbox.image import rootfs
from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.killing import kill_at_line
from tests.support.modules import ids, ok
from tests.support.upgrading import ADMIN_REASON, MARIADB, UNTIL_RELEASED, Site, finding

OLD_WORKERS = {"worker": "sandbox.local/slurm:24.11"}


@pytest.fixture(scope="module")
def site(own_sandbox):
    """Its workers are of an older release than slurmctld. Job 1 waits for cpu-1, which an admin has drained."""
    cluster = {
        "name": "hpc",
        "namespace": "hpc",
        "nodes": [{"name": "cpu", "count": 3, "cpu": "4", "memory": "1Gi"}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "login": {"enabled": False},
    }
    site = Site(own_sandbox, {**SANDBOX_SLINKY, **cluster})
    ok(site.run("cluster", images=OLD_WORKERS))
    site.slurm("scontrol", "update", "NodeName=cpu-1", "State=DRAIN", f"Reason={ADMIN_REASON}")
    assert site.submit("true", "--nodelist=cpu-1", "--nice=1000") == "1"
    return site


def assert_the_drain_was_kept(site):
    assert (site.runs(1), site.drains(), site.leftovers()) == (["PENDING"], {"cpu-1": ADMIN_REASON}, [])


def killed_playbook(site, folder, at, **changed):
    path = folder / "inventory.yml"
    path.write_text(json.dumps(inventory(hpc={**site.description, **changed})))
    command = site.sandbox.command("ansible-playbook", "-i", path, "slipway.slurm.upgrade")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=site.sandbox.state.environment(), start_new_session=True, **streams) as process:
        kill_at_line(process, at)


def test_a_killed_run_and_one_that_meets_its_deadline_harm_no_job_and_are_finished_by_the_next(site, tmp_path):
    node, daemons, before = "cpu-2", site.images("slurmctld"), site.worker_uids()
    job = site.submit(UNTIL_RELEASED, "--requeue", f"--nodelist={node}")
    site.await_runs(job, "RUNNING")
    # The tag names no release, so only Slurm can tell that it is another.
    images, quick = {"worker": "sandbox.local/slurm:2"}, {"backup": False, "verify": False}
    killed_playbook(site, tmp_path, "Replacing node cpu-1", images=images, upgrade={**quick, "max_unavailable": 1})
    # In case the kill came before the deletion.
    pod = site.workers().get("cpu-1")
    if pod and pod["metadata"]["uid"] == before["cpu-1"]:
        site.sandbox.run("kubectl", "delete", "pod", "-n", "hpc", pod["metadata"]["name"])
    site.await_release("cpu-1", rootfs.UNSTABLE)
    # Its script would run on the new node, whose srun the old one does not understand.
    wide = site.submit("srun true", "--no-requeue", f"--nodelist=cpu-0,{node}")
    site.await_runs(site.submit("srun true", "--exclude=cpu-1,cpu-2"), "COMPLETED")
    assert (site.runs(1), site.runs(wide)) == (["PENDING"], ["PENDING"])

    late = site.run(images=images, upgrade={**quick, "deadline": 1})
    assert ids(late) == ["upgrade-deadline"]
    assert f"node {node} held by job {job} of" in finding(late, "upgrade-deadline")["reason"]
    assert f"node {node} " in finding(late, "nodes-reserved")["reason"]
    assert site.runs(wide) == ["PENDING"]

    site.release(node)
    ok(site.run(images=images, upgrade=quick))
    site.await_runs(job, "COMPLETED")
    site.await_runs(wide, "COMPLETED")
    assert (site.images("slurmd"), site.images("slurmctld")) == ({images["worker"]}, daemons)
    assert_the_drain_was_kept(site)


def test_a_roll_and_a_scale_in_by_create_start_no_job_on_a_pod_that_goes(site):
    before, images = site.worker_uids(), {"worker": "sandbox.local/slurm:3"}
    stream = site.submit("sleep 2", "--no-requeue", "--array=1-1000")
    ok(site.run("cluster", images=images, upgrade={"max_unavailable": "100%"}))
    assert set(site.worker_uids().values()).isdisjoint(before.values())
    assert_the_drain_was_kept(site)
    assert "NODE_FAIL" not in site.runs(stream)

    site.slurm("scancel", "1")
    site.description["nodes"] = [{**site.description["nodes"][0], "count": 2}]
    ok(site.run("cluster", images=images, upgrade={"max_unavailable": "100%"}))
    site.slurm("scancel", "--state=PENDING", stream)
    assert set(site.await_ends(stream)) - {"CANCELLED"} == {"COMPLETED"}
    assert site.slurm("sacct", "-nPX", f"--jobs={stream}", "--nodelist=cpu-1", "--format=JobID") == ""
    assert (sorted(site.workers()), site.leftovers()) == (["cpu-0", "cpu-2"], [])
    # Its record stays while slurmctld remembers job 1.
    assert site.drains() == {"cpu-1": "slipway: scale-in"}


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
    command = site.sandbox.command("kubectl", "exec", "-in", "hpc", "hpc-mariadb-0", "--", "sh", "-c", MARIADB)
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


def test_create_lifts_the_drain_that_an_abandoned_upgrade_has_left(site):
    images = {"accounting": next(iter(site.images("slurmdbd"))), "worker": next(iter(site.images("slurmd")))}
    site.slurm(
        "scontrol", "update", "NodeName=cpu-0", "State=DRAIN", "Reason=slipway: upgrade since 2026-01-31T12:00:00Z"
    )
    changes = ok(site.run("cluster", images=images))["changes"]
    assert ("cpu-0", "resumes it") in [(each["name"], each["detail"]) for each in changes]
    assert "cpu-0" not in site.drains()
