"""Backup and restore with the other platforms and databases, and after an upgrade."""

import pyrage
import pytest

from sandbox.state import ADDRESS
from tests.e2e.conftest import fresh_sandbox
from tests.support.backups import Site
from tests.support.clusters import PUBLIC_KEY, SANDBOX_SLINKY
from tests.support.modules import ids, ok
from tests.support.mysql_server import CA, mysql_server
from tests.support.sunk import EIGHT, SANDBOX_SUNK, SEVEN, SIX
from tests.support.sunkcluster import SMALL

pytestmark = pytest.mark.soak

NODES = [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}]
LOGIN = {"groups": [{"name": "slurm-users", "group_pods": True, "user_pods": False}]}


@pytest.fixture
def sandbox():
    """Each test has operators of its own."""
    with fresh_sandbox() as fresh:
        yield fresh


@pytest.fixture
def site_of(sandbox, tmp_path):
    def build(description):
        backup = {"folder": str(tmp_path / "backups"), "key": str(pyrage.x25519.Identity.generate())}
        site = Site(sandbox, {**description, "name": "far", "namespace": "far", "backup": backup})
        ok(site.call("cluster"))
        site.make_history()
        return site

    return build


def assert_comes_back(site):
    """First in place, and then into an empty namespace."""
    records, host_key, queued = site.records(), site.host_key(), site.submit("--begin=now+1day")
    running = given = site.submit(command="sleep 9000")
    site.await_state(running, "RUNNING")
    token = site.slurm("scontrol token lifespan=3600")
    name = ok(site.call("backup"))["backup"]
    for lost in (False, True):
        if lost:
            site.sandbox.remove_namespace(site.namespace, wait=True)
        listed = ok(site.restore(name, changed={"allow": [*site.description["allow"], "ends-jobs"]}))["jobs"]
        assert (listed["held"], listed["requeued"]) == ([str(queued), str(running)], [str(running)])
        assert (site.records(), site.host_key()) == (records, host_key)
        assert site.slurm(f"{token} squeue -h -S i -o %i:%T:%Q").split() == [
            f"{job}:PENDING:0" for job in listed["held"]
        ]
        given, earlier = site.submit("--hold"), given
        assert given > earlier
        site.slurm(f"scancel {running}")
        assert ok(site.call("release_jobs"))["jobs"] == [str(queued)]
        site.slurm(f"scontrol update JobId={queued} StartTime=now")
        site.await_state(queued, "COMPLETED")
    assert not ok(site.call("cluster"))["changed"]


@pytest.mark.parametrize("version", [SIX, SEVEN, EIGHT])
def test_sunk(site_of, version):
    login = {"login": LOGIN} if version == EIGHT else {}
    assert_comes_back(site_of({**SANDBOX_SUNK, "version": version, "nodes": NODES, **login}))


def test_sunkcluster(sandbox, site_of):
    chart = ("sunk-self-service", "--repo", "http://charts.sandbox.test/sunk")
    sandbox.run("helm", "install", "provider", *chart, "-n", "cw-sunk", "--create-namespace", "--wait")
    assert_comes_back(site_of({**SMALL, "login": LOGIN, "timeout": 400, "allow": []}))


def test_an_external_mysql(sandbox, site_of):
    with mysql_server(sandbox, 3307) as sql:
        sql("CREATE DATABASE slurm_acct_db; CREATE USER slurm IDENTIFIED BY 'Mk-external';")
        sql("GRANT ALL ON slurm_acct_db.* TO slurm;")
        database = {"backend": "external", "host": ADDRESS, "port": 3307, "password": "Mk-external", "ca": CA}
        sections = {"nodes": NODES, "login": {"root_keys": [PUBLIC_KEY]}, "database": database}
        assert_comes_back(site_of({**SANDBOX_SLINKY, **sections}))


def test_a_restore_undoes_an_upgrade(site_of):
    database = {"backend": "mariadb", "resources": {"memory": "512Mi"}}
    site = site_of({**SANDBOX_SLINKY, "version": "1.1.2", "nodes": NODES, "database": database})
    records = site.records()
    ok(site.call("upgrade", changed={"version": "1.2.1", "upgrade": {"verify": False}}))
    site.slurm("sacctmgr -i add account newer")
    assert ids(site.restore("latest")) == ["restore-moves-operator"]
    allow = [*site.description["allow"], "restore-moves-operator"]
    assert ok(site.restore("latest", changed={"allow": allow}))["backup"].endswith("-upgrade")
    assert site.records() == records
    assert site.pods(site.controller)[0]["spec"]["containers"][0]["image"].endswith("25.11-ubuntu24.04")
    assert not ok(site.call("cluster"))["changed"]
