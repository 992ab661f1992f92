"""What the node offers to pods."""

import uuid
from pathlib import Path

import pytest

from sandbox.image import rootfs


@pytest.fixture
def namespace(sandbox):
    name = f"node-{uuid.uuid4().hex[:6]}"
    sandbox.run("kubectl", "create", "namespace", name)
    sandbox.wait_for("its account", lambda: sandbox.kubectl("get", "serviceaccounts", "-n", name)["items"])
    yield name
    sandbox.remove_namespace(name)


def make(kind, namespace, name, **spec):
    metadata = {"namespace": namespace, "name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}


def test_a_large_pod_serves_a_claim_through_a_load_balancer(sandbox, namespace):
    container = {
        "name": "web",
        "image": "sandbox.local/slurm:2",
        "command": ["tini", "-g", "--", "sh", "-c", "echo hello >/data/file; python3 -m http.server -d /data"],
        "resources": {"limits": {"cpu": "128", "memory": "1Ti", "nvidia.com/gpu": "8"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    size = {"requests": {"storage": "1Ti"}}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    sandbox.apply(
        make("PersistentVolumeClaim", namespace, "data", accessModes=["ReadWriteMany"], resources=size),
        make("Pod", namespace, "web", containers=[container], volumes=volumes),
        make("Service", namespace, "web", type="LoadBalancer", selector={"app": "web"}, ports=[{"port": 8000}]),
    )

    def get(name):
        return sandbox.kubectl("get", name, "-n", namespace, "--ignore-not-found")

    address = sandbox.wait_for("an address", lambda: get("service/web")["status"]["loadBalancer"])["ingress"][0]["ip"]
    fetch = ("curl", "--silent", "--fail", "--max-time", "3", f"http://{address}:8000/file")
    assert sandbox.wait_for("an answer", lambda: sandbox.run(*fetch, check=False).stdout) == "hello\n"

    volume = "pv/" + get("pvc/data")["spec"]["volumeName"]
    folder = get(volume)["spec"]["hostPath"]["path"]
    sandbox.run("kubectl", "delete", "pod/web", "pvc/data", "-n", namespace)
    sandbox.wait_for("the volume to go", lambda: get(volume) is None)
    assert sandbox.run("test", "-e", folder, check=False).returncode == 1


def test_an_image_cannot_be_pulled_but_can_be_named(sandbox, namespace):
    image = f"registry.sandbox.test/{namespace}:1"
    sandbox.run("kubectl", "run", "pod", "-n", namespace, f"--image={image}", "--command", "--", "true")

    def reason():
        statuses = sandbox.kubectl("get", "pod/pod", "-n", namespace)["status"].get("containerStatuses", [])
        return statuses and statuses[0]["state"].get("waiting", {}).get("reason")

    sandbox.wait_for("the pull to fail", lambda: reason() in ("ErrImagePull", "ImagePullBackOff"))
    sandbox.tag_image(image)
    sandbox.run("kubectl", "run", "named", "-n", namespace, f"--image={image}")
    sandbox.run("kubectl", "wait", "--for=condition=Ready", "pod/named", "-n", namespace, "--timeout=180s")


def test_the_audit_log_lists_real_writes_alone(sandbox, namespace):
    mark = sandbox.audit.mark()
    sandbox.run("kubectl", "create", "configmap", "dry", "-n", namespace, "--dry-run=server")
    sandbox.run("kubectl", "auth", "can-i", "get", "pods")
    sandbox.run("kubectl", "create", "configmap", "real", "-n", namespace)
    writes = [(each.verb, each.resource, each.name) for each in sandbox.audit.writes(mark)]
    assert writes == [("create", "configmaps", "real")]


def test_a_playbook_runs_inside(sandbox, tmp_path):
    playbook = tmp_path / "play.yml"
    playbook.write_text("- {hosts: all, gather_facts: false, tasks: [{command: 'kubectl get node {{ node }}'}]}")
    hosts = {"good": {"node": "sandbox"}, "bad": {"node": "absent"}}
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    play = sandbox.playbook(playbook, {"all": {"hosts": hosts, "vars": local}})
    assert (play.rc, play.changed, play.failed, play.recap["bad"]["failed"]) == (2, 1, 1, 1), play.output


@pytest.mark.parametrize(("tag", "suite"), [("24.11", "stable"), ("25.11", "stable"), ("26.05", "unstable")])
def test_a_tag_runs_the_slurm_of_its_debian_suite(sandbox, namespace, tag, suite):
    run = ("kubectl", "run", "pod", "-n", namespace, f"--image=sandbox.local/slurm:{tag}")
    sandbox.run(*run)
    sandbox.run("kubectl", "wait", "--for=condition=Ready", "pod/pod", "-n", namespace, "--timeout=180s")
    assert sandbox.in_pod(namespace, "pod", "slurmctld", "-V").split()[1] == rootfs.slurm_version(suite)
    assert rootfs.slurm_version("stable").startswith("24.11.")
    assert rootfs.slurm_version("unstable") > "26.05"


def test_pods_see_cgroup_v2_wherever_the_host_has_it(sandbox):
    hosts = "cgroup2fs" if " cgroup2 " in Path("/proc/mounts").read_text() else "tmpfs"
    assert sandbox.run("stat", "--file-system", "--format=%T", "/sys/fs/cgroup").stdout.strip() == hosts
