"""No controller runs here, so each test writes the status that one would."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.http import Request
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, Unhealthy, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.pod_trouble import rollout_blocker
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.readiness import Target
from ansible_collections.slipway.slurm.plugins.module_utils._resources import wait
from ansible_collections.slipway.slurm.plugins.module_utils._resources.wait import wait_for

from tests.support.modules import MARKER, ids, obj, ok, workload
from tests.support.scripted_proxy import scripted_proxy

TARGET = {"kind": "StatefulSet", "name": "db"}
DONE = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}


def set_status(kube, live, status):
    ref = Ref.of(live)
    path = f"{kube.resource(ref.api_version, ref.kind).path(ref.namespace, ref.name)}/status"
    kube.transport.send(
        Request("PATCH", path, "patch", "status", {}, {"status": status}, "application/merge-patch+json")
    )


@pytest.fixture
def database(kube, ns):
    live = kube.create(workload("db", ns, "StatefulSet"))
    set_status(kube, live, {"observedGeneration": 1, "updateRevision": "db-new"})
    return live


def add_pod(kube, ns, revision, reason, **spec):
    labels = {"app": "db", "controller-revision-hash": revision}
    spec = {**workload("db")["spec"]["template"]["spec"], **spec}
    pod = kube.create(obj("Pod", "db-0", ns, metadata={"labels": labels}, spec=spec))
    container = {"name": "main", "image": "example.test/app:1", "state": {"waiting": {"reason": reason}}}
    set_status(kube, pod, {"containerStatuses": [container]})


def test_a_satisfied_target_costs_one_read(kube, ns, database, apiserver):
    set_status(kube, database, DONE)
    mark = apiserver.audit.mark()
    assert len(wait_for(kube, [Target("apps/v1", "StatefulSet", "db", ns)], 5)) == 1
    reads = [each.verb for each in apiserver.audit.requests(mark) if each.namespace == ns and not each.subresource]
    assert reads == ["list"]


@pytest.mark.parametrize("dozes", [True, False])
def test_only_an_object_whose_operator_dozes_is_touched_and_it_stays_as_it_was(kube, ns, database, monkeypatch, dozes):
    monkeypatch.setattr(wait, "FIRST_SECONDS", 0.1)
    before = kube.get(Ref.of(database))
    with pytest.raises(Unhealthy, match="wait-timeout"):
        wait_for(kube, [Target("apps/v1", "StatefulSet", "db", ns, needs_reconcile_trigger=dozes)], 3)
    after = kube.get(Ref.of(database))
    assert (after["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"]) == dozes
    assert (after["spec"], after["metadata"].get("annotations")) == (before["spec"], None)


@pytest.mark.parametrize("fault", [None, 410, "reset"])
def test_it_watches_and_survives_a_broken_watch(run, kube, ns, database, apiserver, fault):
    faults, watching = [fault], threading.Event()

    def fault_for(method, path):
        if "statefulsets?watch" in path:
            watching.set()
            return faults.pop() if faults else None
        return None

    with scripted_proxy(apiserver, fault_for) as host, ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, "wait", host=host, namespace=ns, targets=[TARGET], timeout=20)
        assert watching.wait(20)
        set_status(kube, database, DONE)
        assert ok(waiting.result())["ready"]


@pytest.mark.parametrize(
    ("revision", "reason", "grace", "expected"),
    [
        ("db-new", "ImagePullBackOff", 60, "image-unavailable"),
        ("db-old", "ImagePullBackOff", 60, "wait-timeout"),
        ("db-new", "CrashLoopBackOff", 0, "pod-failing"),
        ("db-new", "CrashLoopBackOff", 60, "wait-timeout"),
    ],
)
def test_only_what_cannot_heal_fails_early(run, kube, ns, database, revision, reason, grace, expected):
    add_pod(kube, ns, revision, reason)
    result = run("wait", namespace=ns, targets=[{**TARGET, "grace": grace}], timeout=0)
    assert ids(result) == [expected]
    assert reason in result["msg"]


def test_a_timeout_gives_the_claims_and_events_own_reasons(run, kube, ns, database):
    add_pod(
        kube, ns, "db-new", "ContainerCreating", volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]
    )
    about = {"kind": "StatefulSet", "namespace": ns, "name": "db", "uid": database["metadata"]["uid"]}
    kube.create(obj("Event", "e", ns, involvedObject=about, type="Warning", reason="FailedCreate", message="no quota"))
    message = run("wait", namespace=ns, targets=[TARGET], timeout=0)["msg"]
    assert "claim a does not exist" in message
    assert "FailedCreate: no quota" in message


@pytest.mark.parametrize(("finding", "error"), [(blocker, Failure), (rollout_blocker, Unhealthy)])
def test_the_caller_can_end_a_wait(kube, ns, database, finding, error):
    target = Target("apps/v1", "StatefulSet", "db", ns, explain=lambda live: finding("mine", "db", "No.", "Yes."))
    with pytest.raises(Failure, match=r"\[mine\]") as raised:
        wait_for(kube, [target], 60)
    assert raised.type is error


def test_expressions_absence_and_check_mode(run, kube, ns, database):
    kube.create(obj("Secret", "s", ns, stringData={"k": MARKER}))
    targets = [
        {**TARGET, "expression": "status.updateRevision == 'db-new'"},
        {"kind": "Pod", "labels": "app=db", "state": "absent"},
        {"kind": "Secret", "name": "s", "state": "present"},
    ]
    result = ok(run("wait", namespace=ns, targets=targets, timeout=0))
    assert result["objects"][1]["data"] == {"k": "********"}
    assert "managedFields" not in json.dumps(result)
    assert ok(run("wait", check=True, namespace=ns, targets=[TARGET]))["ready"] is False
    assert ids(run("wait", namespace=ns, targets=[{**TARGET, "expression": "a =="}])) == ["invalid-expression"]
    assert ids(run("wait", targets=[TARGET])) == ["namespace-required"]


def test_the_absence_of_a_misspelt_kind_is_doubted(run, ns):
    target = {"api_version": "apps/v2", "kind": "StatefulSet", "name": "db", "state": "absent"}
    definition = obj("StatefulSet", "db", ns, "apps/v2")
    for result in (
        run("wait", namespace=ns, targets=[target]),
        run("resources", definitions=[definition], state="absent"),
    ):
        assert [(each["id"], each["severity"]) for each in ok(result)["findings"]] == [("kind-not-served", "warning")]
