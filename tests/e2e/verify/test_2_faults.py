"""Faults that people have reported, each really caused, found by its check, and undone before the next."""

import base64
import json
from contextlib import contextmanager

from tests.support.certificates import certificate
from tests.support.modules import ids, obj, ok
from tests.support.verifying import said, statuses

LOGIN = ("deploy/lab-login-slinky", "-c", "login")
OPERATOR = ("-n", "slinky", "scale", "deploy/slurm-operator")


@contextmanager
def patched(cluster, subject, path, value):
    live = json.loads(cluster.kubectl("get", subject, "-o", "json"))
    for key in path.split("/")[1:]:
        live = live[int(key) if key.isdigit() else key]

    def put(value):
        patch = json.dumps([{"op": "replace", "path": path, "value": value}])
        cluster.kubectl("patch", subject, "--type=json", "-p", patch)

    put(value)
    try:
        yield
    finally:
        put(live)


@contextmanager
def in_pod(cluster, pod, cause, undo):
    cluster.kubectl("exec", *pod, "--", "sh", "-ec", cause)
    try:
        yield
    finally:
        cluster.kubectl("exec", *pod, "--", "sh", "-ec", undo)


def limits(**resources):
    return {"requests": resources, "limits": resources}


def settle(lab):
    def healthy():
        return set(statuses(lab.verify("rollouts", "node-counts", "node-states", "resources")).values()) == {"passed"}

    lab.sandbox.wait_for("the workers to be well", healthy, seconds=300)


def test_a_partition_left_closed(lab):
    lab.slurm("scontrol", "update", "PartitionName=accel", "State=DRAIN")
    try:
        assert said(lab.verify("partitions"), "partitions") == {"partition-closed": "Partition accel is DRAIN."}
    finally:
        lab.slurm("scontrol", "update", "PartitionName=accel", "State=UP")


def test_an_edit_by_hand_that_the_next_release_would_drop(lab):
    with patched(lab, "nodesets.slinky.slurm.net/lab-worker-gpu", "/spec/workloadDisruptionProtection", False):
        result = lab.verify("drift")
    assert ids(result) == ["drift"]
    assert "NodeSet lab/lab-worker-gpu: It differs from the description in spec.workloadDisruption" in result["msg"]


def test_a_new_ca_while_the_webhook_serves_the_old_certificate(lab):
    hooks = "validatingwebhookconfiguration/slurm-operator-webhook"
    with patched(lab, hooks, "/webhooks/4/clientConfig/caBundle", base64.b64encode(certificate(days=90)).decode()):
        lab.until("webhook", "failed", "webhook-stale", "x509")


def test_a_webhook_ca_that_has_expired(lab):
    hooks = "mutatingwebhookconfiguration/slurm-operator-webhook"
    with patched(lab, hooks, "/webhooks/0/clientConfig/caBundle", base64.b64encode(certificate(days=-1)).decode()):
        assert ids(lab.verify("certificates")) == ["certificate-expired"]


def test_a_webhook_that_would_block_all_pods(lab):
    with patched(lab, "mutatingwebhookconfiguration/slurm-operator-webhook", "/webhooks/0/failurePolicy", "Fail"):
        lab.until("webhook", "warning", "webhook-blocks-pods")


def test_a_user_whom_the_controller_cannot_resolve(hub):
    forget = "cp /etc/nsswitch.conf /tmp/nss; sed -i 's/^passwd:.*/passwd: files/' /etc/nsswitch.conf"
    with in_pod(hub, ("deploy/hub-controller", "-c", "slurmctld"), forget, "cat /tmp/nss >/etc/nsswitch.conf"):
        result = hub.verify("identity")
    assert ids(result) == ["user-unresolved"]
    assert "The controller pod does not know the user alice" in result["msg"]


def test_a_user_with_another_uid_on_a_worker(lab):
    add, remove = "echo alice:x:1500:1500::/:/bin/sh >>/etc/passwd", "sed -i /^alice:/d /etc/passwd"
    with in_pod(lab, ("lab-worker-gpu-0", "-c", "slurmd"), add, remove):
        result = lab.verify("identity")
    assert ids(result) == ["uid-differs"]
    assert "1500:1500 in Pod lab/lab-worker-gpu-0" in result["msg"]


def test_a_directory_users_rest_job_is_refused(lab):
    result = lab.verify("rest", user="alice")
    assert ids(result) == ["rest-refused"]
    assert "slurmrestd refuses a job of alice" in result["msg"]
    assert lab.queue() == []


def test_a_login_pod_that_cannot_authenticate_to_slurm(lab):
    socket = "/run/slurm/sack.socket"
    with in_pod(lab, LOGIN, f"mv {socket} {socket}.away", f"mv {socket}.away {socket}"):
        result = lab.verify("jobs", "login", "controller", partitions=["batch"])
    assert statuses(result) == {"controller": "passed", "login": "passed", "jobs": "failed"}
    assert "sack" in said(result, "jobs")["probe-refused"]


def test_a_folder_that_login_and_worker_pods_do_not_share(lab):
    assert ids(lab.verify("output", folder="/var/tmp")) == ["output-unreadable"]
    for worker in ("cpu-0", "cpu-1", "gpu-0"):
        assert lab.kubectl("exec", f"lab-worker-{worker}", "-c", "slurmd", "--", "ls", "-A", "/var/tmp") == ""


def test_a_login_service_that_leads_nowhere(lab):
    labels = {"app.kubernetes.io/name": "login", "app.kubernetes.io/instance": "lab-login-slinky"}
    spec = {"selector": {"app": "renamed"}, "ports": [{"port": 22}]}
    lab.sandbox.apply(obj("Service", "lab-login-0", "lab", metadata={"labels": labels}, spec=spec))
    try:
        result = lab.verify("login")
    finally:
        lab.kubectl("delete", "service", "lab-login-0")
    assert ids(result) == ["login-silent"]
    assert "lab-login-0: No SSH server answers behind it: its selector matches no ready login pod" in result["msg"]


def test_a_node_stuck_completing(lab):
    with in_pod(lab, LOGIN, "touch /home/hang; sbatch -w cpu-0 -D/tmp -o/dev/null --wrap=true", "rm /home/hang"):
        lab.until("completing", "failed", "stuck-completing", "cpu-0 with job", stuck_after=1)
    lab.sandbox.wait_for("the epilog to end", lambda: not lab.queue())


def test_a_long_job_holds_a_node_on_the_old_image(lab):
    job = lab.slurm("sbatch", "--parsable", "-w", "cpu-0", "-D/tmp", "-o/dev/null", "--wrap=sleep 900").strip()
    lab.sandbox.wait_for("the job to start", lambda: lab.slurm("squeue", "-h", "--states=R"))
    try:
        with patched(lab, "nodesets.slinky.slurm.net/lab-worker-cpu", "/spec/slurmd/image", "sandbox.local/slurm:2"):
            result = lab.until("images", "failed", "mixed-images", "newest pod on sandbox.local/slurm:2")
    finally:
        lab.slurm("scancel", job)
    assert f": cpu-0. They are held by job {job} of slurm." in result["msg"]
    settle(lab)


def test_an_image_that_cannot_be_pulled(lab):
    with patched(lab, "nodesets.slinky.slurm.net/lab-worker-gpu", "/spec/slurmd/image", "sandbox.local/absent:1"):
        lab.until("rollouts", "failed", "not-rolled-out", "image sandbox.local/absent:1")
        result = lab.verify("node-states", "partitions")
        assert "gpu-0. Slurm's reason: slurm-operator: Pod " in said(result, "node-states")["node-down"]
        assert "Partition accel" in said(result, "partitions")["partition-unserved"]
    settle(lab)


def test_a_new_memory_limit_that_does_not_reach_slurm(lab):
    cpu, gpu = lab.description["nodes"]
    described = {"nodes": [cpu, {**gpu, "memory": "2Gi"}]}
    bigger = limits(**{"cpu": "2", "memory": "2Gi", "nvidia.com/gpu": 2})
    with patched(lab, "nodesets.slinky.slurm.net/lab-worker-gpu", "/spec/slurmd/resources", bigger):
        lab.sandbox.wait_for(
            "the new pod", lambda: "2Gi" in lab.kubectl("get", "pods", "-o", "jsonpath={..limits.memory}")
        )
        lab.until("rollouts", "passed")
        result = lab.verify("resources", described=described)
    assert "On gpu-0, Slurm knows 1024 MiB of memory, where the description has 2Gi." in result["msg"]
    settle(lab)


def test_gpus_in_the_pod_and_none_in_slurm(lab):
    with_gpu = limits(**{"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": 1})
    with patched(lab, "nodesets.slinky.slurm.net/lab-worker-cpu", "/spec/slurmd/resources", with_gpu):
        lab.until("resources", "failed", "gpus-missing", "Slurm knows 0 GPUs, where the pod has 1")
    settle(lab)


def test_a_gpu_node_that_registers_as_invalid(lab):
    fewer = limits(**{"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": 1})
    with patched(lab, "nodesets.slinky.slurm.net/lab-worker-gpu", "/spec/slurmd/resources", fewer):
        lab.until("node-states", "failed", "node-invalid", "gres/gpu count reported lower than configured")
    lab.until("rollouts", "passed")


def test_a_deleted_node_record(lab):
    lab.slurm("scontrol", "delete", "NodeName=gpu-0")
    assert "pod lab-worker-gpu-0" in said(lab.verify("node-counts"), "node-counts")["node-unregistered"]
    lab.kubectl("delete", "pod", "lab-worker-gpu-0", "--wait=false")
    settle(lab)


def test_a_state_claim_that_is_being_deleted(hub):
    hub.kubectl("delete", "pvc", "hub-controller-state", "--wait=false")
    result = hub.verify("claims")
    assert ids(result) == ["claim-terminating"]
    assert "hub/hub-controller-state" in result["msg"]


def test_an_operator_that_makes_no_replacement_pod_and_then_no_controller(lab):
    lab.sandbox.run("kubectl", *OPERATOR, "--replicas=0")
    try:
        lab.sandbox.wait_for("the operator to stop", lambda: "slurm-operator " not in ready_operators(lab))
        lab.kubectl("delete", "pod", "lab-worker-cpu-1", "--grace-period=3")
        result = lab.until("node-counts", "failed", "node-count", "Group cpu has 1 pod, and is described with 2")
        assert "Slurm's nodes without a pod: cpu-1 is" in result["msg"]

        lab.kubectl("scale", "statefulset/lab-controller", "--replicas=0")
        lab.until("controller", "failed", "pod-not-running")
        result = lab.verify("controller", "claims", "node-states", "jobs")
        assert statuses(result) == {"claims": "passed", "controller": "failed", "node-states": "error", "jobs": "error"}
        info = ok(lab.info())
        assert ("nodes" in info, info["database"]["ready"], info["findings"][0]["id"]) == (
            False,
            True,
            "pod-not-running",
        )
    finally:
        lab.sandbox.run("kubectl", *OPERATOR, "--replicas=1")


def ready_operators(lab):
    names = "jsonpath={range .items[?(@.status.readyReplicas)]}{.metadata.name} {end}"
    return lab.sandbox.run("kubectl", "-n", "slinky", "get", "deployments", "-o", names).stdout
