"""The first release makes a Slinky cluster and dies in each operation on it. The tests follow on each other."""

import base64
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.modules import changed, ok
from tests.support.stored import operations
from tests.support.upgrading import ADMIN_REASON, GATE, UNTIL_RELEASED

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def hpc(own_sandbox, first, tmp_path_factory):
    site, by_name = operations.slinky(own_sandbox, tmp_path_factory.mktemp("slinky"))
    return SimpleNamespace(site=site, operations=by_name, held=operations.populate(first, site))


def secret(site, name):
    return site.sandbox.kubectl("get", "secret", name, "-n", "hpc")["data"]


def kept(site):
    """What no operation but rotate may change."""
    return {
        **site.records(),
        "queue": site.slurm("squeue -ah -t PD -o '%i %u %a %j'"),
        "drains": site.slurm("sinfo -hN -t drain -o '%N %E'"),
        "slurm_key": secret(site, "hpc-auth-slurm"),
        "jwt_key": secret(site, "hpc-auth-jwt"),
        "host_key": site.host_key(),
    }


def assert_kept(site, before):
    now = kept(site)
    assert set(before["jobs"]) <= set(now["jobs"])
    assert {**now, "jobs": []} == {**before, "jobs": []}


def start_job(site):
    site.on_workers("rm", "-f", GATE)
    site.await_state(job := site.submit("--no-requeue", command=UNTIL_RELEASED), "RUNNING")
    return job


def finish_job(site, job):
    site.on_workers("touch", GATE)
    site.await_state(job, "COMPLETED")


def test_a_rotation_ends_with_the_password_that_the_first_release_set(hpc, take_over):
    site, job = hpc.site, start_job(hpc.site)
    before = kept(site)
    assert (before["queue"], before["drains"]) == (f"{hpc.held} slurm physics held", f"cpu-1 {ADMIN_REASON}")
    journal, _ = take_over("rotate", hpc.operations["rotate"])
    password = base64.b64decode(secret(site, "hpc-mariadb")["password"]).decode()
    assert password == journal["done"]["database_password: choose"]["value"]
    jwt_key = secret(site, "hpc-auth-jwt")
    assert jwt_key != before["jwt_key"]
    finish_job(site, job)
    assert_kept(site, {**before, "jwt_key": jwt_key})


def test_its_cluster_is_taken_up_while_a_job_runs(hpc, first):
    site = hpc.site
    hpc.backup, hpc.backed_up = ok(first.run(site, "backup"))["backup"], kept(site)
    job = start_job(site)
    assert changed(site.call("cluster"))
    finish_job(site, job)
    assert_kept(site, hpc.backed_up)
    assert changed(site.call("cluster")) == []


def test_its_backup_is_restored(hpc):
    site = hpc.site
    site.slurm(f"sacctmgr -i add account later; scancel {hpc.held}")
    ok(site.restore(hpc.backup))
    assert kept(site) == hpc.backed_up


def test_a_restore_is_finished(hpc, take_over):
    site, restore = hpc.site, hpc.operations["restore"]
    site.slurm(f"sacctmgr -i add account later; scancel {hpc.held}")
    journal, result = take_over("restore", replace(restore, options={**restore.options, "backup": hpc.backup}))
    assert result["saved"] == journal["done"]["save"]
    assert kept(site) == hpc.backed_up


def test_an_upgrade_has_the_plan_that_was_approved_before(hpc, fingerprints):
    then, now = fingerprints(hpc.operations["upgrade"].site)
    assert now == then


def test_an_upgrade_is_finished(hpc, take_over):
    before, site = kept(hpc.site), hpc.operations["upgrade"].site
    journal, result = take_over("upgrade", hpc.operations["upgrade"])
    assert result["backup"] == journal["done"]["backup"]
    assert {each.split()[1][:5] for each in site.on_workers("slurmd", "-V")} == {"26.05"}
    assert_kept(site, before)
    assert "hpc-slipway-drains" not in site.names("configmaps")
    assert changed(site.call("cluster", check=True)) == []


def test_a_destroy_is_finished_and_keeps_what_the_next_create_needs(hpc, take_over):
    site = hpc.operations["destroy"].site
    before = kept(site)
    take_over("destroy", hpc.operations["destroy"])
    site.sandbox.wait_for("no pod", lambda: not site.names("pods"))
    site.create()
    assert_kept(site, before)
    site.slurm(f"scontrol release {hpc.held}")
    site.await_state(hpc.held, "COMPLETED")
