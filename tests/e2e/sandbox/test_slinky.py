"""The Slinky stand-in runs real jobs, and has the faults that the product must guard against.

The tests share one cluster, and run in order: it starts on operator 1.1.2 and moves to 1.2.
"""

import json

import pytest

NAMESPACE = "default"
LOGIN = "deploy/slurm-login-slinky"

DIRECTORY = """\
cat >/tmp/slapd.conf <<END
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
moduleload back_mdb
database mdb
suffix dc=test
directory /tmp
END
slapadd -f /tmp/slapd.conf <<END
dn: dc=test
objectClass: domain

dn: uid=ada,dc=test
objectClass: account
objectClass: posixAccount
cn: Ada
uidNumber: 5001
gidNumber: 100
homeDirectory: /tmp
END
ulimit -n 1024; exec slapd -d 0 -f /tmp/slapd.conf
"""
SSSD = """\
[sssd]
services = nss,pam
domains = test
[domain/test]
id_provider = ldap
ldap_uri = ldap://ldap
ldap_search_base = dc=test
ldap_id_use_start_tls = false
"""


def values(replicas=2, key="first", **settings):
    limits = {"cpu": 4, "memory": "8Gi", "nvidia.com/gpu": 2}
    workers = {"replicas": replicas, "extraConfMap": {"Gres": "gpu:2"}, "slurmd": {"resources": {"limits": limits}}}
    return {
        "accounting": {"enabled": True},
        "configFiles": {"gres.conf": "AutoDetect=nvidia"},
        "controller": {"extraConfMap": settings},
        "loginsets": {"slinky": {"enabled": True, "rootSshAuthorizedKeys": key}},
        "nodesets": {"slinky": workers},
        "sssd": {"conf": SSSD},
    }


def server(name, port, **container):
    metadata = {"name": name, "labels": {"app": name}}
    pod = {"containers": [{"name": name, **container}]}
    service = {"selector": {"app": name}, "ports": [{"port": port}]}
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    ]


class Cluster:
    def __init__(self, slinky):
        self.slinky, self.sandbox = slinky, slinky.sandbox

    def install(self, **changes):
        self.slinky.helm("slurm", "1.1.2", NAMESPACE, values(**changes), "--server-side=false")

    def login(self, *words):
        return self.sandbox.in_pod(NAMESPACE, LOGIN, *words, check=False)

    def await_nodes(self, *states):
        command = ("sinfo", "--noheader", "--Node", "--format=%T")
        self.sandbox.wait_for(f"nodes {states}", lambda: tuple(self.login(*command).split()) == states)

    def pods(self, name):
        found = self.sandbox.kubectl("get", "pods", "-l", f"app.kubernetes.io/name={name}")["items"]
        return {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in found}

    def setting(self, name):
        lines = self.login("scontrol", "show", "config").splitlines()
        return next((line.split("=", 1)[1].strip() for line in lines if line.startswith(f"{name} ")), None)

    def occupy(self):
        job = self.login("sbatch", "--parsable", "--nodes=2", "--exclusive", "--wrap=sleep 600").strip()
        self.await_nodes("allocated", "allocated")
        return job


@pytest.fixture(scope="module")
def cluster(slinky):
    env = {"DATABASE": "slurm_acct_db", "USER": "slurm", "PASSWORD": "secret", "RANDOM_ROOT_PASSWORD": "1"}
    slinky.sandbox.run("kubectl", "create", "secret", "generic", "mariadb-password", "--from-literal=password=secret")
    slinky.sandbox.apply(
        *server("ldap", 389, image="sandbox.local/slurm:1", command=["sh", "-ec", DIRECTORY]),
        *server(
            *("mariadb", 3306),
            image="sandbox.local/mariadb:11.4",
            args=["--innodb-buffer-pool-size=128M"],
            env=[{"name": f"MARIADB_{name}", "value": value} for name, value in env.items()],
        ),
    )
    slinky.operator("1.1.2")
    made = Cluster(slinky)
    made.install()
    made.await_nodes("idle", "idle")
    return made


def test_a_job_runs_on_two_workers_and_is_recorded(cluster):
    assert sorted(cluster.login("srun", "--nodes=2", "--gpus-per-node=2", "hostname").split()) == [
        "slinky-0",
        "slinky-1",
    ]
    record = ("sacct", "--allocations", "--noheader", "--parsable2", "--format=JobName,NNodes,State")
    cluster.sandbox.wait_for("its record", lambda: cluster.login(*record) == "hostname|2|COMPLETED\n")
    assert cluster.login("sinfo", "--noheader", "--format=%c %m %G") == "4 8192 gpu:2\n"


def test_a_directory_user_can_run_a_job(cluster):
    cluster.sandbox.wait_for("SSSD", lambda: cluster.login("id", "-u", "ada") == "5001\n")
    assert cluster.login("runuser", "-u", "ada", "--", "srun", "id", "-u") == "5001\n"


def test_only_sets_have_a_status(cluster):
    assert not cluster.sandbox.kubectl("get", "controller/slurm").get("status")
    status = cluster.sandbox.kubectl("get", "nodeset/slurm-worker-slinky")["status"]
    assert (status["desired"], status["readyReplicas"], "slurmDown" in status) == (2, 2, False)


def test_settings_change_in_place_and_root_keys_do_not(cluster):
    before = cluster.pods("slurmctld"), cluster.pods("login")
    cluster.install(key="second", MinJobAge="123")
    cluster.sandbox.wait_for("the new setting", lambda: cluster.setting("MinJobAge") == "123 sec")
    assert (cluster.pods("slurmctld"), cluster.pods("login")) == before
    assert cluster.login("cat", "/root/.ssh/authorized_keys").strip() == "first"


def test_scaling_in_waits_for_jobs(cluster):
    job, before = cluster.occupy(), cluster.pods("slurmd")
    cluster.install(replicas=1)
    cluster.await_nodes("allocated", "draining")
    assert cluster.pods("slurmd") == before
    cluster.login("scancel", job)
    # 1.1 also deletes the record of a worker that stops.
    cluster.await_nodes("idle")
    cluster.install()
    cluster.await_nodes("idle", "idle")


def test_a_namesake_in_another_namespace_gets_no_workers(cluster):
    sandbox = cluster.sandbox
    cluster.slinky.helm("slurm", "1.1.2", "twin", {})
    events = ("get", "events", "-n", "twin", "--field-selector=reason=SyncFailed")
    sandbox.wait_for("the error", lambda: "cross-namespace" in str(sandbox.kubectl(*events)))
    assert sandbox.kubectl("get", "pods", "-n", "twin", "-l", "app.kubernetes.io/name=slurmd")["items"] == []
    sandbox.run("helm", "uninstall", "slurm", "-n", "twin")
    assert sandbox.kubectl("get", "secret/slurm-auth-slurm", "-n", "twin", "--ignore-not-found") is None


def test_the_webhook_refuses_a_new_cluster_name(cluster):
    done = cluster.slinky.helm("slurm", "1.1.2", NAMESPACE, {**values(), "clusterName": "other"}, check=False)
    assert "clusterName cannot be changed" in done.stderr


def test_an_idle_operator_upgrade_breaks_admission_until_the_webhook_restarts(cluster):
    slinky = cluster.slinky
    slinky.helm("slurm-operator", "1.1.2", "slinky", {"certManager": {"enabled": False}})
    cluster.sandbox.wait_for("admission to break", lambda: "x509" in slinky.sandbox.ask_slinky_admission().stderr)
    cluster.sandbox.run("kubectl", "rollout", "restart", "deploy/slurm-operator-webhook", "-n", "slinky")
    slinky.sandbox.await_slinky_admission()


def test_operator_1_2_drops_settings_and_rolls_everything(cluster):
    cluster.install(GresTypes="gpu", ReturnToService="2")
    assert cluster.setting("CommunicationParameters") == "block_null_hash"
    before = cluster.pods("slurmctld") | cluster.pods("slurmd")
    cluster.slinky.operator("1.2.1")

    def replaced():
        after = cluster.pods("slurmctld") | cluster.pods("slurmd")
        return after.keys() == before.keys() and not after.items() & before.items()

    cluster.sandbox.wait_for("new pods", replaced)
    cluster.await_nodes("idle", "idle")
    assert cluster.setting("CommunicationParameters") == "(null)"


def test_without_its_client_the_operator_takes_a_busy_worker(cluster):
    cluster.occupy()
    cluster.sandbox.run("kubectl", "delete", "restapi/slurm")
    cluster.sandbox.run("kubectl", "scale", "nodeset/slurm-worker-slinky", "--replicas=1")
    cluster.sandbox.wait_for("the worker to go", lambda: list(cluster.pods("slurmd")) == ["slurm-worker-slinky-0"])
    # And 1.2 keeps its record.
    assert cluster.login("sinfo", "--noheader", "--Node", "--format=%N").split() == ["slinky-0", "slinky-1"]


def test_a_bad_image_empties_a_node_set_in_1_2_0_alone(cluster):
    sandbox, node_set = cluster.sandbox, "nodeset/slurm-worker-slinky"

    def counts():
        status = sandbox.kubectl("get", node_set)["status"]
        return status.get("updatedReplicas", 0), status.get("readyReplicas", 0)

    sandbox.run("kubectl", "scale", node_set, "--replicas=2")
    sandbox.wait_for("two workers", lambda: counts() == (2, 2))
    bad = {"spec": {"slurmd": {"image": "registry.sandbox.test/absent:1"}}}
    sandbox.run("kubectl", "patch", node_set, "--type=merge", "--patch", json.dumps(bad))
    sandbox.wait_for("the pull to fail", lambda: "ImagePull" in sandbox.run("kubectl", "get", "pods").stdout)
    assert counts() == (1, 1)
    cluster.slinky.operator("1.2.0")
    sandbox.wait_for("the last worker to go", lambda: counts() == (2, 0))
