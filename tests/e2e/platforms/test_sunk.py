"""SUNK 8.x, with its records in the MOCO stand-in and its users in the SCIM server."""

import json

import pytest

from sandbox.directory import SCIM_TOKENS
from tests.support.directory import Directories
from tests.support.sunk import EIGHT, SANDBOX_SUNK
from tests.support.sunk_cluster import Cluster


@pytest.fixture(scope="module")
def cluster(own_sandbox):
    variables = {
        **SANDBOX_SUNK,
        "version": EIGHT,
        "nodes": [{"name": "cpu", "count": 1, "features": ["fast"]}],
        "partitions": [{"name": "batch", "nodes": ["cpu"], "max_time": "1:00:00"}],
        "storage": {"home": {"size": "1Gi"}},
        "scripts": {"prolog": {"10-mark.sh": "#!/bin/sh\necho prolog >/mnt/home/mark\n"}},
        "s6": [{"name": "mark", "type": "oneshot", "targets": ["compute"], "script": "echo s6 >/s6", "timeout_up": 0}],
        "database": {"size": "2Gi", "resources": {"cpu": 1, "memory": "1Gi"}},
        "identity": {**Directories(own_sandbox).scim(), "refresh": 2},
        "login": {
            "groups": [{"name": "slurm-users", "user_pods": False}, {"name": "hpc-admins", "group_pods": False}],
            "user_pods": {"service": {"annotations": {"example.org/host": "%s.example.org"}}},
        },
    }
    made = Cluster(own_sandbox, "eight", variables)
    made.create()
    return made


def test_a_job_runs_and_is_listed(cluster):
    assert cluster.run_job("cat", "/s6", "/mnt/home/mark").split() == ["s6", "prolog"]
    assert cluster.slurm("sinfo", "-ho", "%P %l %f").split() == ["batch*", "1:00:00", "cpu,fast"]


def test_a_second_run_changes_nothing(cluster):
    mark = cluster.sandbox.audit.mark()
    play = cluster.create("-v")
    assert (play.changed, cluster.writes(mark)) == (0, [])
    assert "Login takes 2 pods, 8 CPUs, 16Gi of memory and 2 load balancers." in play.output


def test_each_kind_of_login_pod(cluster):
    services = cluster.sandbox.kubectl("get", "services", "-n", "eight")["items"]
    (own,) = [each["metadata"] for each in services if "example.org/host" in each["metadata"].get("annotations", {})]
    assert own["annotations"]["example.org/host"] == "alice.example.org"
    own_service = own["name"].removeprefix("eight-")
    cluster.sandbox.wait_for("alice's pod", lambda: cluster.logs_in("alice", own_service))
    assert cluster.logs_in("bob", "login-slurm-users")
    assert not cluster.logs_in("bob", own_service)


def test_the_mysql_cluster_passes_the_real_crd(cluster, shared):
    sandbox = cluster.sandbox
    (made,) = sandbox.kubectl("get", "mysqlclusters", "-n", "eight")["items"]
    copy = {"apiVersion": made["apiVersion"], "kind": made["kind"], "metadata": {"name": "copy"}}

    def strictly(spec):
        command = ("kubectl", "create", "--dry-run=server", "--validate=strict", "-f", "-")
        return sandbox.run(*command, stdin=json.dumps({**copy, "spec": spec}), check=False)

    assert made["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert strictly(made["spec"]).returncode == 0
    assert "unknown field" in strictly({**made["spec"], "replica": 1}).stderr


def test_a_new_token_restarts_only_nsscache(cluster):
    before = cluster.pods()
    play = cluster.create("-v", identity={**Directories(cluster.sandbox).scim(SCIM_TOKENS[1]), "refresh": 2})
    assert cluster.replaced(before) == {"nsscache"}
    assert SCIM_TOKENS[1] not in play.output


def test_a_closed_partition_stays_closed_when_slurmctld_reloads(cluster):
    cluster.slurm("scontrol", "update", "PartitionName=batch", "State=DOWN")
    cluster.slurm("scontrol", "reconfigure")
    assert cluster.slurm("sinfo", "-ho", "%a").split() == ["down"]
    cluster.slurm("scontrol", "update", "PartitionName=batch", "State=UP")


def test_a_missing_cwdb_operator_is_one_message(cluster):
    other = Cluster(cluster.sandbox, "other", {**SANDBOX_SUNK, "version": EIGHT})
    ids, output = other.refuses(database={"backend": "cwdb"})
    assert ids == {"database-operator-missing"}
    assert "The CWDB operator is not installed" in output
    assert "use the backend moco" in output


def test_volumes_cannot_shrink(cluster):
    storage = {**cluster.variables["storage"], "state": {"size": "1Gi"}}
    ids, output = cluster.refuses(storage=storage, database={"size": "1Gi"})
    assert ids == {"volume-shrink"}
    assert "has 32Gi" in output
    assert "has 2Gi" in output


@pytest.mark.soak
def test_a_key_revoked_in_ldap_stops_working(cluster):
    ldap = Directories(cluster.sandbox).ldap("rfc2307", "ldap://ldap.sandbox.test", start_tls=False)["ldap"]
    variables = {
        **SANDBOX_SUNK,
        "version": EIGHT,
        "allow": [*SANDBOX_SUNK["allow"], "cleartext-ldap"],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "identity": {"ldap": ldap, "refresh": 2},
        "login": {"groups": [{"name": "slurm-users", "user_pods": False}]},
    }
    other = Cluster(cluster.sandbox, "cached", variables)
    other.create()
    assert other.logs_in("bob", "login-slurm-users")
    other.revoke_key("bob")
    other.sandbox.wait_for("the key to go", lambda: not other.logs_in("bob", "login-slurm-users"), 300)
    assert other.logs_in("carol", "login-slurm-users")
