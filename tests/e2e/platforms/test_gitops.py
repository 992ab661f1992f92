"""Slinky through the Argo CD stand-in, with its records in a real MySQL server that the suite starts."""

import base64

import pytest

from sandbox import charts
from sandbox.state import ADDRESS
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.modules import MARKER, changed, ids, obj, ok
from tests.support.mysql_server import CA, mysql_server
from tests.support.sunkcluster import run_inside

NAMESPACE, PORT = "gitops", 3417
DATABASE = {"backend": "external", "host": ADDRESS, "port": PORT, "password": MARKER, "ca": CA}
DESCRIBED = {
    **SANDBOX_SLINKY,
    "name": "gitops",
    "namespace": NAMESPACE,
    "delivery": "argocd",
    "nodes": [{"name": "cpu", "count": 1}],
    "login": {"enabled": False},
    "database": DATABASE,
}
ACCOUNTS = f"""
CREATE USER slurm IDENTIFIED WITH caching_sha2_password BY '{MARKER}';
GRANT ALL ON slurm_acct_db.* TO slurm;
CREATE USER reader IDENTIFIED WITH caching_sha2_password BY '{MARKER}';
GRANT SELECT, INSERT ON slurm_acct_db.* TO reader;
"""


@pytest.fixture(scope="module")
def mysql(sandbox):
    with mysql_server(sandbox, PORT) as sql:
        sql(ACCOUNTS)
        yield


def create(sandbox, check=False, **more):
    return run_inside(sandbox, "cluster", check, description={**DESCRIBED, **more})


@pytest.fixture(scope="module")
def first_run(sandbox, mysql):
    source = ("argocd", "--repo", f"{charts.URL}/argocd")
    sandbox.run("helm", "upgrade", "--install", "argocd", *source, "-n", "argocd", "--create-namespace", "--wait")
    yield ok(create(sandbox))
    sandbox.run("kubectl", "delete", "application", "gitops-slurm", "-n", "argocd")
    sandbox.remove_namespace(NAMESPACE)


def secret_data(sandbox, namespace, name):
    return sandbox.kubectl("get", "secret", name, "-n", namespace)["data"]


def test_a_job_runs_and_sacct_lists_it(sandbox, first_run):
    def slurm(*words):
        return sandbox.in_pod(NAMESPACE, "gitops-controller-0", *words, container="slurmctld")

    job = slurm("sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--wrap=true").strip()
    sandbox.wait_for("sacct", lambda: "COMPLETED" in slurm("sacct", "-nXj", job, "--format=State"))
    assert sandbox.run("helm", "list", "-q", "-n", NAMESPACE).stdout == ""
    assert MARKER not in str(sandbox.kubectl("get", "applications", "-n", "argocd"))


def test_the_servers_settings_are_reported(first_run):
    (finding,) = (each for each in first_run["findings"] if each["id"] == "database-settings")
    assert finding["fix"] == "Set there: innodb_buffer_pool_size=4G (it is 128M)."


def test_a_second_run_and_check_mode_write_nothing(sandbox, first_run):
    mark = sandbox.audit.mark()
    assert changed(create(sandbox)) == []
    assert "update Secret/gitops-database" in changed(
        create(sandbox, True, database={**DATABASE, "password": "wrong-one"})
    )
    assert sandbox.audit.writes(mark) == []


def test_a_wrong_password_ends_in_one_message_and_changes_nothing(sandbox, first_run):
    result = create(sandbox, database={**DATABASE, "password": "not-what-it-has"})
    assert ids(result) == ["database-login-refused"]
    assert f"{ADDRESS}:{PORT} refuses the password of 'slurm' (Access denied" in result["msg"]
    assert "Fix: Give the password that the database has." in result["msg"]
    assert base64.b64decode(secret_data(sandbox, NAMESPACE, "gitops-database")["password"]).decode() == MARKER
    assert "database-probe" not in sandbox.run("kubectl", "get", "pods,secrets", "-n", NAMESPACE).stdout


def test_missing_grants_are_named(sandbox, first_run):
    result = create(sandbox, database={**DATABASE, "user": "reader"})
    assert ids(result) == ["database-grants"]
    assert "'reader' lacks UPDATE, DELETE, CREATE, ALTER, DROP, CREATE ROUTINE in slurm_acct_db" in result["msg"]


def test_the_webhooks_ca_survives_a_sync(sandbox, first_run):
    before = secret_data(sandbox, "slinky", "slurm-operator-webhook-ca")
    done = changed(create(sandbox, operator={"resources": {"cpu": "10m"}}))
    assert done == [
        "update Application/slurm-operator",
        "update Deployment/slurm-operator",
        "update Secret/gitops-slipway",
    ]
    assert secret_data(sandbox, "slinky", "slurm-operator-webhook-ca") == before


def test_the_deletion_guard_comes_first(sandbox, first_run):
    result = create(sandbox, nodes=[{"name": "other", "count": 1}])
    assert ids(result) == ["deletes-stateful"]
    assert (
        "other"
        not in sandbox.kubectl("get", "application", "gitops-slurm", "-n", "argocd")["spec"]["source"]["helm"]["values"]
    )


def test_helm_may_not_take_over(sandbox, first_run):
    assert ids(create(sandbox, delivery="helm", operator={"manage": False})) == ["delivery-change"]


def test_the_probe_also_speaks_to_mariadb(sandbox, first_run):
    settings = {"DATABASE": "slurm_acct_db", "USER": "slurm", "PASSWORD": MARKER, "RANDOM_ROOT_PASSWORD": "yes"}
    server = {"name": "server", "image": "sandbox.local/mariadb:11.4", "readinessProbe": {"tcpSocket": {"port": 3306}}}
    server["env"] = [{"name": f"MARIADB_{name}", "value": value} for name, value in settings.items()]
    sandbox.apply(obj("Pod", "maria", NAMESPACE, spec={"containers": [server]}))
    sandbox.run("kubectl", "wait", "--for=condition=Ready", "--timeout=300s", "pod/maria", "-n", NAMESPACE)
    host = sandbox.kubectl("get", "pod", "maria", "-n", NAMESPACE)["status"]["podIP"]

    def alone(allow=("database-snapshot-isolation",), **more):
        allow = [*DESCRIBED["allow"], "database-unverified", *allow]
        database = {**DATABASE, "host": host, "port": 3306, "ca": None, **more}
        described = {**DESCRIBED, "name": "second", "database": database, "allow": allow}
        return run_inside(sandbox, "cluster", description=described, part="database")

    assert ids(alone(ca=CA)) == ["database-untrusted"]
    assert ids(alone(allow=())) == ["database-snapshot-isolation"]
    assert ids(alone(password="not-what-it-has")) == ["database-login-refused"]
    assert "lacks SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP in theirs" in alone(name="theirs")["msg"]
    assert "innodb_lock_wait_timeout=900 (it is 50)" in str(ok(alone())["findings"])
