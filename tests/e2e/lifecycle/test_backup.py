"""Backup and restore of a live Slinky cluster. The tests run in order, on one cluster."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pyrage
import pytest

from tests.support.backups import Site
from tests.support.clusters import PUBLIC_KEY, SANDBOX_SLINKY, inventory
from tests.support.killing import kill_at_line
from tests.support.modules import ids, ok

STEPS = (
    *("look", "stop-daemons", "save", "lost-secrets", "build", "keys", "state", "database", "job-id", "advance"),
    *("restart-pods", "start-slurmdbd", "find-jobs", "hold-jobs", "start-slurmctld", "converge"),
)
POINTS = [[step, worked] for step in STEPS for worked in (False, True)]
KEYS = ("vault-auth-slurm", "vault-auth-jwt")


@pytest.fixture(scope="module")
def site(sandbox, tmp_path_factory):
    description = {
        **SANDBOX_SLINKY,
        "name": "vault",
        "namespace": "vault",
        "nodes": [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "login": {"root_keys": [PUBLIC_KEY]},
        "backup": {"folder": str(tmp_path_factory.mktemp("backups")), "key": str(pyrage.x25519.Identity.generate())},
    }
    site = Site(sandbox, description)
    ok(site.call("cluster"))
    site.make_history()
    yield site
    sandbox.remove_namespace("vault")


def keys(site):
    return [each["data"] for each in site.sandbox.kubectl("get", "secrets", "-n", "vault", *KEYS)["items"]]


def backups(site):
    return sorted(path.name for path in Path(site.description["backup"]["folder"], "vault").iterdir())


@pytest.fixture(scope="module")
def before(site):
    """The backup, and what it should hold. Its queued job was submitted just before, so it may not be saved yet."""
    seen = SimpleNamespace(records=site.records(), host_key=site.host_key(), keys=keys(site))
    seen.queued = seen.given = site.submit("--hold")
    seen.play = site.sandbox.playbook("slipway.slurm.backup", inventory(vault=site.description), "-vvv")
    assert seen.play.rc == 0, seen.play.output
    (seen.name,) = backups(site)
    return seen


def assert_as_before(site, before):
    assert len(before.records["jobs"]) == 2
    assert site.records() == before.records
    assert (site.host_key(), keys(site)) == (before.host_key, before.keys)
    assert site.slurm("squeue -h -o %i") == str(before.queued)
    given = site.submit("--hold")
    assert given > before.given
    before.given = given
    site.slurm(f"scontrol release {before.queued}")
    site.await_state(before.queued, "COMPLETED")
    site.slurm("sacctmgr -i add account later parent=physics")
    left = site.sandbox.run(
        "kubectl", "get", "validatingadmissionpolicies,secrets,leases,pods,configmaps", "-n", "vault"
    ).stdout
    assert not [
        word for word in ("slipway-hold.vault", "journal", "/slipway-vault", "slipway-slurmctld") if word in left
    ]


def test_a_backup_shows_no_secret(site, before):
    stored = b"".join(path.read_bytes() for path in Path(site.description["backup"]["folder"]).glob("*/*/*"))
    for secret in (site.description["backup"]["key"], *(value for key in before.keys for value in key.values())):
        assert secret not in before.play.output
        assert secret.encode() not in stored


def test_a_restore_that_is_refused_or_only_checked_writes_nothing(site, before, tmp_path):
    settings = site.description["backup"]
    copy = shutil.copytree(settings["folder"], tmp_path / "copy")
    dump = copy / "vault" / before.name / "database.sql.zst.age"
    dump.write_bytes(dump.read_bytes()[:-100])
    other_key = {**settings, "key": str(pyrage.x25519.Identity.generate())}
    running = site.submit(command="sleep 600")
    site.sandbox.wait_for("a running job", lambda: site.slurm(f"squeue -h -j {running} -o %T") == "RUNNING")

    mark = site.sandbox.audit.mark()
    assert ids(site.call("restore", backup="latest")) == ["not-confirmed"]
    assert ids(site.restore("latest", changed={"backup": {**settings, "folder": str(copy)}})) == ["backup-damaged"]
    assert ids(site.restore("latest", changed={"backup": other_key})) == ["backup-key-wrong"]
    assert ids(site.restore("latest")) == ["ends-jobs"]
    checked = ok(site.restore("latest", check=True, changed={"allow": [*site.description["allow"], "ends-jobs"]}))
    assert [(each["kind"], each["impact"]) for each in checked["changes"]] == [
        ("SlurmState", "destroys-data"),
        ("AccountingDatabase", "destroys-data"),
    ]
    assert not [each for each in site.sandbox.audit.writes(mark) if each.namespace == "vault"]
    site.slurm(f"scancel {running}")
    site.sandbox.wait_for("an idle node", lambda: not site.slurm("squeue -h -t R,CG"))


def test_a_full_disk_stops_a_restore_before_it_replaces_anything(site, before, tmp_path):
    site.slurm("sacctmgr -i add account newer")
    records, settings = site.records(), site.description["backup"]
    size = sum(path.stat().st_size + 4096 for path in Path(settings["folder"]).glob("*/*/*"))
    site.sandbox.run("mount", "-t", "tmpfs", "-o", f"size={size}", "none", tmp_path)
    try:
        site.sandbox.run("cp", "-r", f"{settings['folder']}/vault", tmp_path)
        result = site.restore("latest", changed={"backup": {**settings, "folder": str(tmp_path)}})
        assert ids(result) == ["backup-no-space", "restore-unsaved"]
        assert site.sandbox.run("ls", tmp_path / "vault").stdout.split() == [before.name]
    finally:
        site.sandbox.run("umount", tmp_path)
    assert not ok(site.call("cluster"))["changed"]
    assert site.records() == records


def test_a_restore_that_is_killed_at_every_step_ends_the_same(site, before):
    site.slurm("scontrol update NodeName=cpu-0 State=DRAIN Reason=dimm")
    result = ok(site.restore(before.name, kill=POINTS))
    assert site.slurm("sinfo -h -o %E") == "dimm"
    site.slurm("scontrol update NodeName=cpu-0 State=RESUME")
    assert result["points"] == POINTS
    assert result["saved"] in backups(site)
    assert_as_before(site, before)


def test_a_deleted_namespace_comes_back_though_the_playbook_is_killed(site, before, tmp_path):
    sandbox = site.sandbox
    sandbox.remove_namespace("vault", wait=True)
    hosts = tmp_path / "inventory.yml"
    hosts.write_text(json.dumps(inventory(vault=site.description)))
    options = ("-e", "slipway_confirm=vault", "-e", "slipway_restore_from=latest")
    with subprocess.Popen(
        sandbox.command("ansible-playbook", "-i", hosts, "slipway.slurm.restore", *options),
        env=sandbox.state.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        kill_at_line(process, "restore vault: state")
    assert not site.pods(site.controller)
    assert "operation-unfinished" in ids(site.call("cluster"))
    assert ids(site.call("backup")) == ["operation-unfinished"]

    play = sandbox.playbook("slipway.slurm.restore", hosts, *options)
    assert play.rc == 0, play.output
    assert_as_before(site, before)
    assert not ok(site.call("cluster"))["changed"]


@pytest.mark.soak
def test_a_restore_over_half_of_another_names_the_first_ones_backup(site, before):
    other = ok(site.call("backup"))["backup"]
    site.restore(other, kill=[["database", True]], finish=False)
    names = backups(site)
    assert (ok(site.restore(before.name))["saved"], backups(site)) == (names[-1], names)
    assert_as_before(site, before)


@pytest.mark.soak
def test_a_lost_key_is_reported_and_no_backup_is_pruned(site, before):
    names, one = backups(site), {"backup": {**site.description["backup"], "keep": 1}}
    site.sandbox.run("kubectl", "delete", "secret", "-n", "vault", KEYS[0])
    result = ok(site.call("backup", changed=one))
    assert [(each["id"], each["path"]) for each in result["findings"]] == [
        ("backup-incomplete", f"Secret vault/{KEYS[0]}")
    ]
    assert backups(site)[:-1] == names
    ok(site.restore(before.name))
    assert_as_before(site, before)


@pytest.mark.soak
@pytest.mark.parametrize("point", POINTS, ids=str)
def test_a_restore_that_is_killed_once_ends_the_same(site, before, point):
    ok(site.restore(before.name, kill=[point]))
    assert_as_before(site, before)
