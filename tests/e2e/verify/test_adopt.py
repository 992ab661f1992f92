"""Clusters that something else installed are adopted, and taken over with a job running."""

import json
from dataclasses import dataclass

import pytest
import yaml

from sandbox import charts
from tests.e2e.conftest import fresh_sandbox
from tests.support.adoption import SECOND_KEY
from tests.support.clusters import PUBLIC_KEY, secret
from tests.support.modules import changed, ids, obj, ok
from tests.support.sunkcluster import run_inside

SSSD = "[sssd]\nservices = nss\ndomains = LOCAL\n[domain/LOCAL]\nid_provider = proxy\nproxy_lib_name = files\n"
MARKER = "Mk-bind-51c07e"
VALUES = {
    "sssd": {"conf": f"{SSSD}auth_provider = none\nldap_default_authtok = {MARKER}\n"},
    "controller": {"extraConfMap": {"MinJobAge": 3600}},
    "prologScripts": {"10-note.sh": "#!/bin/bash\necho ${#SLURM_JOB_ID} '{{ text }}' >/dev/null\n"},
    "nodesets": {"cpu": {"slurmd": {"resources": {"limits": {"cpu": 2, "memory": "1Gi"}}}}},
    "loginsets": {"slinky": {"rootSshAuthorizedKeys": f"{PUBLIC_KEY}\n{SECOND_KEY}\n"}},
    "partitions": {"all": {"enabled": True}},
}
ALLOW = ["node-capacity", "cgroup-v1", "database-unverified", "database-snapshot-isolation"]


@dataclass
class Cluster:
    sandbox: object
    namespace: str
    controller: str

    def slurm(self, *words):
        return self.sandbox.in_pod(self.namespace, self.controller, *words, container="slurmctld", check=False)

    def start_job(self):
        """One that runs until `finish`."""
        self.sandbox.wait_for("an idle node", lambda: "idle" in self.slurm("sinfo", "-ho", "%T").split(), 400)
        script = "--wrap=trap 'exit 0' USR1; while sleep 1; do :; done"
        job = self.slurm("sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--no-requeue", script).strip()
        self.await_state(job, "RUNNING")
        return job

    def await_state(self, job, state):
        self.sandbox.wait_for(
            f"job {job} {state}", lambda: f"JobState={state}" in self.slurm("scontrol", "show", "job", job)
        )

    def finish(self, job):
        self.await_state(job, "RUNNING")
        self.slurm("scancel", "--batch", "--signal=USR1", job)
        self.await_state(job, "COMPLETED")

    def pods(self, namespace=""):
        listed = self.sandbox.kubectl("get", "pods", "-n", namespace or self.namespace)["items"]
        return {each["metadata"]["name"]: each["metadata"]["uid"] for each in listed if not is_job(each)}

    def state(self):
        """The pods, the claims and the keys, each with what would differ if it had been made anew."""
        listed = self.sandbox.kubectl("get", "secrets,persistentvolumeclaims", "-n", self.namespace)["items"]
        held = {
            f"{each['kind']}/{each['metadata']['name']}": (each["metadata"]["uid"], each.get("data"))
            for each in listed
            if not each["metadata"]["name"].startswith("sh.helm") and not each["metadata"]["name"].endswith("-slipway")
        }
        return {**held, **self.pods()}


def is_job(pod):
    return any(each["kind"] == "Job" for each in pod["metadata"].get("ownerReferences", ()))


def install(sandbox, vendor, release, chart, version, namespace, values=()):
    source = (chart, "--repo", f"{charts.URL}/{vendor}", *(("--version", version) if version else ()))
    where = ("-n", namespace, "--create-namespace", "--values=-", "--wait", "--timeout=600s")
    sandbox.run("helm", "upgrade", "--install", release, *source, *where, stdin=json.dumps(dict(values)))


def adopt(sandbox, vendor, namespace):
    given = {"namespace": namespace, "charts": vendor and {"repository": f"{charts.URL}/{vendor}"}, "allow": ALLOW}
    return ok(run_inside(sandbox, "adopt", False, description=given))


def create(sandbox, variables):
    return run_inside(sandbox, "cluster", False, description=variables)


@pytest.fixture(scope="module")
def slinky(own_sandbox):
    install(own_sandbox, "slinky", "slurm-operator-crds", "slurm-operator-crds", "1.2.1", "slinky")
    install(
        own_sandbox,
        "slinky",
        "slurm-operator",
        "slurm-operator",
        "1.2.1",
        "slinky",
        {"certManager": {"enabled": False}},
    )
    own_sandbox.await_slinky_admission()
    return own_sandbox


def test_a_helm_release_is_taken_over_with_a_job_running(slinky, tmp_path):
    install(slinky, "slinky", "prod", "slurm", "1.2.1", "physics", VALUES)
    cluster = Cluster(slinky, "physics", "prod-slurm-controller-0")
    job = cluster.start_job()
    before, operator, mark = cluster.state(), cluster.pods("slinky"), slinky.audit.mark()

    given = {"charts": {"repository": f"{charts.URL}/slinky"}, "allow": ALLOW, "output_dir": str(tmp_path)}
    extra = json.dumps({f"slipway_{key}": value for key, value in given.items()})
    play = slinky.playbook("slipway.slurm.adopt", {}, "-e", extra, "-vvv")
    assert (play.rc, play.changed) == (0, 1), play.output[-6000:]
    assert "A first create restarts nothing." in play.output, play.output[-6000:]
    assert slinky.audit.writes(mark) == []
    host_vars = tmp_path / "host_vars/prod-slurm.yml"
    assert MARKER not in play.output + host_vars.read_text()

    play = slinky.playbook("slipway.slurm.create", tmp_path / "inventory-prod-slurm.yml")
    assert (play.rc, play.changed > 0) == (0, True), play.output[-6000:]
    assert (cluster.state(), cluster.pods("slinky")) == (before, operator)
    assert "kind: Secret" not in slinky.run("helm", "get", "manifest", "prod", "-n", "physics").stdout
    cluster.finish(job)

    written = yaml.safe_load(host_vars.read_text().replace("!unsafe", ""))
    variables = {key.removeprefix("slipway_"): value for key, value in written.items()}
    mark = slinky.audit.mark()
    assert changed(create(slinky, variables)) == []
    assert slinky.audit.writes(mark) == []

    pods = cluster.pods()
    ok(create(slinky, {**variables, "login": {**variables["login"], "root_keys": [PUBLIC_KEY]}}))
    ((replaced, _),) = slinky.wait_for("the old login pod to go", lambda: pods.items() - cluster.pods().items())
    assert replaced.startswith("prod-slurm-login-slinky-")
    slinky.remove_namespace("physics")


def application(name, namespace, source, **metadata):
    policy = {"automated": {"prune": True, "selfHeal": True}, "syncOptions": ["ServerSideApply=true"]}
    destination = {"server": "https://kubernetes.default.svc", "namespace": namespace}
    spec = {"project": "default", "destination": destination, "source": source, "syncPolicy": policy}
    metadata["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
    return obj("Application", name, "argocd", "argoproj.io/v1alpha1", spec=spec, metadata=metadata)


def mariadb(namespace):
    """As the plugin names it. Its password is a word that the description holds for other reasons."""
    labels = {"app.kubernetes.io/name": "mariadb", "app.kubernetes.io/instance": "terra"}
    env = [{"name": f"MARIADB_{name}", "value": "slurm"} for name in ("USER", "PASSWORD", "RANDOM_ROOT_PASSWORD")]
    container = {"name": "mariadb", "image": "docker.io/library/mariadb:11.4"}
    pod = {"containers": [{**container, "env": [*env, {"name": "MARIADB_DATABASE", "value": "slurm_acct_db"}]}]}
    server = {"serviceName": "mariadb", "selector": {"matchLabels": labels}}
    server["template"] = {"metadata": {"labels": labels}, "spec": pod}
    return [
        secret("db", namespace, password="slurm"),
        obj("Service", "mariadb", namespace, spec={"selector": labels, "ports": [{"port": 3306}]}),
        obj("StatefulSet", "terra-mariadb", namespace, "apps/v1", spec=server),
    ]


def test_the_plugins_applications_are_taken_over(slinky):
    install(slinky, "argocd", "argocd", "argocd", "", "argocd")
    slinky.apply(obj("Namespace", "terra"), *mariadb("terra"))
    accounting = {"enabled": True, "storageConfig": {"passwordKeyRef": {"name": "db", "key": "password"}}}
    values = {
        "fullnameOverride": "slurm",
        "accounting": accounting,
        **{key: VALUES[key] for key in ("nodesets", "partitions")},
    }
    source = {"repoURL": f"{charts.URL}/slinky", "chart": "slurm", "targetRevision": "1.2.1"}
    source["helm"] = {"releaseName": "terra-slurm", "values": json.dumps(values)}
    mark = {"argocd.argoproj.io/tracking-id": "terra:argoproj.io/Application:argocd/terra-slurm"}
    parent = application("terra", "argocd", {"repoURL": f"{charts.URL}/plugins.git", "path": "plugins/slinky"})
    # The stand-in has no Git, so the parent counts as synced, and its child is applied as Argo CD would.
    parent["status"] = {
        "sync": {"status": "Synced", "comparedTo": {key: parent["spec"][key] for key in ("source", "destination")}}
    }
    slinky.apply(parent)
    child = json.dumps(application("terra-slurm", "terra", source, annotations=mark))
    slinky.run("kubectl", "apply", "--server-side", "--field-manager=argocd-controller", "-f", "-", stdin=child)
    cluster = Cluster(slinky, "terra", "slurm-controller-0")
    job = cluster.start_job()
    before = cluster.state()

    variables = adopt(slinky, "slinky", "terra")["variables"]
    assert (variables["name"], variables["release"], variables["delivery"]) == ("slurm", "terra-slurm", "argocd")
    assert ids(create(slinky, variables)) == ["removes-application"]
    variables["allow"].append("removes-application:terra")
    ok(create(slinky, variables))
    after = cluster.state()
    del after["Secret/slurm-sssd"]  # Every cluster gets one, and this one had no pod that needs it.
    assert after == before
    (left,) = slinky.kubectl("get", "applications", "-n", "argocd")["items"]
    assert (left["metadata"]["name"], left["metadata"].get("finalizers")) == ("terra-slurm", None)
    cluster.finish(job)
    slinky.wait_for("its record", lambda: "COMPLETED" in cluster.slurm("sacct", "-nXj", job, "--format=State"))
    assert changed(create(slinky, variables)) == []


def sunk_by_helm(sandbox, version):
    install(sandbox, "sunk", "sunk", "sunk", version, "sunk")
    install(
        sandbox, "sunk", "slurm", "slurm", version, "tenant-slurm", {"compute": {"nodes": {"cpu": {"enabled": True}}}}
    )


def self_service(sandbox, version):
    install(sandbox, "sunk", "provider", "sunk-self-service", "1.0.0", "cw-sunk")
    control = {"name": "control", "instanceType": "cd-gp-a192-genoa", "count": 1, "controlPlane": True}
    spec = {
        "sunkVersion": f"v{version}",
        "slurmVersion": "v25.11.6-coreweave.2",
        "nodes": [control, {"name": "cpu", "instanceType": "epyc", "count": 1}],
    }
    cluster = obj("SunkCluster", "slurm", "tenant-slurm", "sunk.coreweave.com/v1alpha1", spec=spec)
    sandbox.apply(obj("Namespace", "tenant-slurm"), cluster)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("make", "version"), [(sunk_by_helm, "7.6.1"), (sunk_by_helm, "8.3.0"), (self_service, "8.0.0")]
)
def test_sunk_is_taken_over_with_a_job_running(make, version):
    with fresh_sandbox() as sandbox:
        make(sandbox, version)
        cluster = Cluster(sandbox, "tenant-slurm", "deploy/slurm-controller")
        job = cluster.start_job()
        before = cluster.state()
        result = adopt(sandbox, None if make is self_service else "sunk", "tenant-slurm")
        assert result["first_create"]["seamless"], result["findings"]
        ok(create(sandbox, result["variables"]))
        assert cluster.state() == before
        cluster.finish(job)
        assert changed(create(sandbox, result["variables"])) == []
