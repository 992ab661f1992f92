"""A backup of one sandbox's cluster is rehearsed in another, by the two commands of the guide."""

import os
import subprocess
import sys

import pytest

from sandbox.state import CHECKOUT, State
from tests.e2e.conftest import fresh_sandbox
from tests.support.clusters import inventory
from tests.support.migrating import Migrant
from tests.support.modules import ok
from tests.support.sunk import SANDBOX_SUNK, SEVEN

pytestmark = pytest.mark.soak


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_goes_through_the_route_and_its_jobs_do_not_run(tmp_path):
    real = {
        **SANDBOX_SUNK,
        "name": "hpc",
        "namespace": "hpc",
        "version": SEVEN,
        "nodes": [{"name": "cpu", "count": 1}],
        "login": {"enabled": False},
        "database": {"backend": "bitnami"},
        "backup": {"folder": str(tmp_path / "store"), "passphrase": "only-for-this-test"},
        "output_dir": str(tmp_path / "out"),
    }
    # The sandbox stands in for the external server, so nothing has to listen there.
    wanted = {**real, "database": {"backend": "external", "host": "127.0.0.1", "password": "Mk-external"}}
    wanted["allow"] = [*real["allow"], "database-unverified"]
    with fresh_sandbox() as sandbox:
        site = Migrant(sandbox, real)
        site.create()
        site.make_history()
        site.await_state(site.submit("--exclusive", command="sleep 3600"), "RUNNING")
        site.submit()
        ok(site.call("backup"))
        store, mark = files(tmp_path / "store"), sandbox.audit.mark()
        play = sandbox.playbook("slipway.slurm.rehearsal", inventory(hpc=wanted))
        assert (play.rc, sandbox.audit.writes(mark)) == (0, []), play.output

    kit, name = tmp_path / "out/hpc/rehearsal", f"tests-{os.getpid()}-rehearsal"
    given, env = files(kit), {**os.environ, "SLIPWAY_SANDBOX": name, "SLIPWAY_BACKUP_PASSPHRASE": "only-for-this-test"}
    command = [sys.executable, "-m", "sandbox", "rehearse", kit]
    done = subprocess.run(command, cwd=CHECKOUT, env=env, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    assert done.returncode == 0
    assert "queued jobs: 2 before, 0 lost or changed" in done.stdout
    assert "passed with the state and the records of the backup" in done.stdout
    assert "migrate hpc: compare" in done.stdout
    assert (files(tmp_path / "store"), files(kit)) == (store, given)
    assert not State.named(name).folder.exists()
