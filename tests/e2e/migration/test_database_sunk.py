"""The moves in which SUNK's chart or its operator makes the server."""

import pytest

from sandbox import charts
from tests.e2e.conftest import fresh_sandbox
from tests.support.migrating import Migrant
from tests.support.modules import changed, ids, ok
from tests.support.sunk import EIGHT, SANDBOX_SUNK, SEVEN

pytestmark = pytest.mark.soak
GOING_BACK = [*SANDBOX_SUNK["allow"], "replaces-old-database:slurm_acct_db"]


@pytest.fixture
def start(tmp_path):
    with fresh_sandbox() as sandbox:

        def made(version, backend):
            sections = {
                "nodes": [{"name": "cpu", "count": 1}],
                "login": {"enabled": False},
                "database": {"backend": backend},
                "backup": {"folder": str(tmp_path), "passphrase": "only-for-this-test"},
                "upgrade": {"verify": False},
            }
            site = Migrant(sandbox, {**SANDBOX_SUNK, "name": "hpc", "namespace": "hpc", "version": version, **sections})
            site.create()
            site.make_history()
            return site

        yield made


def moved(site, backend, run=Migrant.migrate, **sections):
    """Where the records went. They are all there, a job adds to them, and nothing is left to do."""
    records, there = site.records(), site.but(database={"backend": backend}, **sections)
    result = ok(run(there))
    assert "database-unproven" not in str(result["findings"])
    assert there.records() == records
    there.await_state(there.submit(), "COMPLETED")
    assert changed(there.call("cluster", check=True)) == []
    assert site.sandbox.kubectl("get", "validatingadmissionpolicies")["items"] == []
    return result["legs"][0]["facts"]["target"].partition(":")[0]


def test_bitnami_to_moco_through_kills_and_back(start):
    site = start(SEVEN, "bitnami")
    assert moved(site, "moco", Migrant.migrate_through_kills) == "moco-hpc-moco-primary"
    assert "hpc-mysql" in site.names("statefulsets") & site.names("secrets") & site.names("services")
    assert site.reclaim_policies()["data-hpc-mysql-0"] == "Retain"

    assert ids(site.migrate()) == ["replaces-old-database"]
    assert moved(site, "bitnami", allow=GOING_BACK) == "hpc-mysql"
    assert site.names("mysqlclusters") == {"hpc-moco"}
    ok(site.migrate("clean_up"))
    assert site.names("mysqlclusters") == set()
    site.await_state(site.submit(), "COMPLETED")


def test_the_operators_database_is_left_and_taken_up_again(start):
    site = start(EIGHT, "moco")
    assert moved(site, "mariadb") == "hpc-mariadb"
    assert not site.sandbox.kubectl("get", "mysqlcluster", "hpc", "-n", "hpc")["metadata"].get("ownerReferences")

    # Its server is known only after the switch, so the refusal has to switch back.
    records = site.records()
    assert ids(site.migrate()) == ["replaces-old-database"]
    assert site.records() == records
    assert moved(site, "moco", Migrant.migrate_through_kills, allow=GOING_BACK) == "moco-hpc-primary"

    source = ("sunk-self-service", "--repo", f"{charts.URL}/sunk", "--set=sunk.enabled=false")
    site.sandbox.run("helm", "install", "provider", *source, "-n", "provider", "--create-namespace", "--wait")
    assert moved(site, "cwdb") == "moco-hpc-primary"
    assert site.names("cwdbclusters") == {"hpc"}
