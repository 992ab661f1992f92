"""One fault at a time, each where it once did harm."""

import time
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.cli import Helm
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube import http
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Conflict, Kube, NotFound
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.lease import Lease
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import PodExec
from ansible_collections.slipway.slurm.plugins.module_utils._clients.retry import RetryPolicy
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.faults.proxy import proxy
from tests.support.faults.weather import ANY, OF_WRITES
from tests.support.modules import obj, ok, run_module, write_chart

BRISK = RetryPolicy(first_delay=0.001)
DEFAULT = Ref("v1", "Namespace", "default")
LEASES = ("coordination.k8s.io/v1", "Lease")


@pytest.fixture
def kube(cluster):
    return cluster.kube


@pytest.fixture
def ns(cluster):
    return cluster.namespace()


@pytest.fixture
def through(cluster):
    @contextmanager
    def connect(fault_for, retries=BRISK, **options):
        with proxy(cluster.server, fault_for, **{"retry_after": 0, "slow_seconds": 0.01, **options}) as server:
            with closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}), retries)) as client:
                yield client
            assert server.injected

    return connect


def script(*faults, at=""):
    """These faults in turn, for the requests whose `METHOD TARGET` has `at` in it."""
    left = list(faults)
    return lambda method, target: left.pop(0) if left and at in f"{method} {target}" else None


def pod(ns):
    return obj("Pod", "worker-0", ns, spec={"containers": [{"name": "main", "image": "example.test/app:1"}]})


@pytest.mark.parametrize("fault", [*ANY, *OF_WRITES])
def test_each_verb_overcomes_each_fault(through, kube, ns, fault):
    wanted, ref = pod(ns), Ref.of(pod(ns))
    with through(script(fault, at="POST")) as client:
        assert client.create(wanted)["metadata"]["uid"] == kube.get(ref)["metadata"]["uid"]
    with through(script(fault, at="PATCH")) as client:
        assert client.patch(ref, {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"] == {"a": "b"}
    with through(script(fault, at="/pods?")) as client:
        (live,) = client.list("v1", "Pod", ns)
    with through(script(fault, at="DELETE")) as client:
        client.delete_this(live)
    assert kube.get(ref) is None


def test_retry_after_is_obeyed(through):
    with through(script(429), retry_after=1) as client:
        began = time.monotonic()
        client.version()
        assert time.monotonic() - began >= 1


def test_other_faults_do_not_use_up_the_renewals_of_a_token(through):
    with through(script(503, "reset", 503, 429, 503, 503, "expire-token")) as client:
        assert client.get(DEFAULT)


def test_a_first_attempt_that_outlasts_the_patience_gets_a_second(through, monkeypatch):
    monkeypatch.setattr(http, "READ_SECONDS", 3)
    with through(script("slow"), RetryPolicy(first_contact=2.5, first_delay=0.001), slow_seconds=30) as client:
        assert client.version()


def test_a_server_that_stays_away_is_named(through):
    with through(lambda *request: 503, RetryPolicy(outage=0.2)) as client, pytest.raises(Failure, match=r"\(503\)"):
        client.get(DEFAULT)


def test_a_conflict_is_the_answer_to_a_conditional_write(through, kube, ns):
    live = kube.create(obj("ConfigMap", "a", ns))
    with through(script(409, at="PATCH")) as client, pytest.raises(Conflict):
        client.patch(Ref.of(live), {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}})


def test_the_start_of_an_exec_is_as_patient_as_any_request(through, ns):
    faults = script(None, *[503, "reset", 429] * 4, "expire-token")
    with through(faults) as client:
        client.version()
        with pytest.raises(NotFound, match="absent"):
            PodExec(client, ns, "absent", "main").exec("true")


def test_a_deletion_whose_answer_is_lost_spares_the_pods_successor(through, kube, ns):
    first, successors, faults = kube.create(pod(ns)), [], script("lose", at="DELETE")

    def fault_for(method, target):
        if method == "DELETE" and not kube.get(Ref.of(first)):
            successors.append(kube.create(pod(ns)))
        return faults(method, target)

    with through(fault_for) as client:
        client.delete_this(first)
    assert [kube.get(Ref.of(first))] == successors


@pytest.mark.parametrize("fault", OF_WRITES)
@pytest.mark.parametrize("verb", ["POST", "DELETE"])
def test_a_lease_is_taken_and_given_back(through, kube, ns, verb, fault):
    with through(script(fault, at=verb)) as client, Lease(client, "lock", ns) as lease:
        lease.check()
    assert kube.list(*LEASES, ns) == []


def test_a_holder_that_was_cut_off_takes_no_further_step(through, kube, ns):
    cut_off = []
    impatient = RetryPolicy(outage=0)
    with (
        through(lambda *request: "reset" if cut_off else None, impatient) as client,
        Lease(client, "lock", ns, duration=2) as lease,
    ):
        cut_off.append(True)
        with Lease(kube, "lock", ns, wait=60):
            with pytest.raises(Failure, match="api-unreachable"):
                lease.check()
            cut_off.clear()
            with pytest.raises(Failure, match="lease-lost"):
                lease.check()


@pytest.fixture
def release(cluster, ns, helm, tmp_path, monkeypatch):
    """Runs with one fault for Helm, which is at work while the release's Lease exists."""
    (tmp_path / "helm").symlink_to(helm)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    wanted = {"name": "demo", "namespace": ns, "chart": {"ref": str(write_chart(tmp_path / "chart"))}}

    def run(*names, fault=None, at="", **options):
        faults, values = script(fault, at=at), {"objects": [obj("ConfigMap", name) for name in names]}
        with proxy(
            cluster.server, lambda *request: (cluster.kube.list(*LEASES, ns) and faults(*request)) or None
        ) as server:
            ok(run_module("release", {"kubeconfig": str(server.kubeconfig), **wanted, "values": values, **options}))
        assert bool(server.injected) == bool(fault)
        return [each["metadata"]["name"] for each in cluster.kube.list("v1", "ConfigMap", ns)]

    return run


def test_what_helm_fails_to_delete_goes_all_the_same(release):
    assert release("a", "b") == ["a", "b"]
    assert release("a", fault=500, at="DELETE") == ["a"]
    assert release(state="absent", fault=500, at="DELETE") == []


@pytest.mark.parametrize("helm", ["helm3"], indirect=True)
def test_what_a_run_that_ended_has_not_deleted_goes_in_the_next(release, cluster, ns):
    """Helm 4 fails the revision instead."""
    release("a", "b", "kept")
    upgrade = Helm.upgrade

    def upgrade_and_end(*arguments, **options):
        upgrade(*arguments, **options)
        raise KeyboardInterrupt

    with patch.object(Helm, "upgrade", upgrade_and_end), pytest.raises(KeyboardInterrupt):
        release("a", "kept", fault=403, at="DELETE")
    assert cluster.kube.get(Ref("v1", "ConfigMap", "b", ns))
    assert release("a", "kept") == ["a", "kept"]
    mark = cluster.server.audit.mark()
    release("a", "kept")
    assert cluster.server.audit.writes(mark) == []


def test_a_release_that_helm_cannot_read_does_not_count_as_removed(release):
    release("a")
    assert release(state="absent", fault=500, at="labelSelector=name%3Ddemo") == []


def test_a_token_that_ends_while_helm_runs_is_renewed(release):
    assert release("a", fault="expire-token", at="POST") == ["a"]
