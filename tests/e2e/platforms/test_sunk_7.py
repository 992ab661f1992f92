"""SUNK 7.x, with its records in a real MySQL server and its users in OpenLDAP through SSSD."""

import pytest

from sandbox.directory import openldap
from sandbox.state import ADDRESS
from tests.support.directory import Directories
from tests.support.mysql_server import CA, mysql_server
from tests.support.sunk import EIGHT, SANDBOX_SUNK, SEVEN
from tests.support.sunk_cluster import Cluster

DATABASE = {"backend": "external", "host": ADDRESS, "port": 3307, "password": "Mk-first-5e8d", "ca": CA}


@pytest.fixture(scope="module")
def sql(own_sandbox):
    with mysql_server(own_sandbox, DATABASE["port"]) as run:
        run(f"CREATE USER slurm IDENTIFIED BY '{DATABASE['password']}'; GRANT ALL ON slurm_acct_db.* TO slurm")
        yield run


@pytest.fixture(scope="module")
def cluster(own_sandbox, sql):
    variables = {
        **SANDBOX_SUNK,
        "version": SEVEN,
        "outside_coreweave": True,
        "operator": {"moco": False},
        "nodes": [{"name": "cpu", "count": 1}],
        "storage": {"home": {"size": "1Gi"}},
        "scripts": {"prolog": {"10-mark.sh": "#!/bin/sh\necho prolog >/mnt/home/mark\n"}},
        "database": DATABASE,
        "identity": {**Directories(own_sandbox).ldap(), "provider": "sssd", "refresh": 2},
        "login": {"groups": [{"name": "slurm-users", "user_pods": False}]},
    }
    made = Cluster(own_sandbox, "seven", variables)
    made.create()
    return made


def test_a_job_runs_and_is_recorded_in_mysql(cluster, sql):
    assert cluster.run_job("cat", "/mnt/home/mark") == "prolog\n"
    assert sql("SELECT COUNT(*) FROM slurm_acct_db.seven_job_table").stdout == "1\n"


def test_a_second_run_changes_nothing(cluster):
    mark = cluster.sandbox.audit.mark()
    assert (cluster.create().changed, cluster.writes(mark)) == (0, [])


def test_only_members_with_a_key_log_in(cluster):
    assert cluster.logs_in("bob", "login")
    assert not cluster.logs_in("dave", "login")
    cluster.revoke_key("bob")
    cluster.sandbox.wait_for("the key to go", lambda: not cluster.logs_in("bob", "login"))
    assert cluster.logs_in("carol", "login")


def test_the_step_to_8_is_refused(cluster):
    ids, _ = cluster.refuses(
        version=EIGHT, identity={}, login={}, allow=[*SANDBOX_SUNK["allow"], "database-unverified"]
    )
    assert "major-version-change" in ids


def test_a_new_database_password_restarts_only_slurmdbd(cluster, sql):
    before = cluster.pods()
    sql("ALTER USER slurm IDENTIFIED BY 'Mk-second-91c2'")
    cluster.create(database={**DATABASE, "password": "Mk-second-91c2"})
    assert cluster.replaced(before) == {"accounting"}
    cluster.run_job("true")


@pytest.mark.soak
def test_a_new_bind_restarts_what_runs_sssd(cluster):
    before, identity = cluster.pods(), cluster.variables["identity"]
    ldap = {**identity["ldap"], "bind_dn": openldap.ADMIN, "bind_password": openldap.ADMIN_PASSWORD}
    cluster.create(identity={**identity, "ldap": ldap})
    assert cluster.replaced(before) == {"controller", "login", "cpu"}
    assert cluster.create().changed == 0
