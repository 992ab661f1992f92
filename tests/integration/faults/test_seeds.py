"""Seeded faults against all that runs with no pods. A seed picks the story, the Helm, the faults and any outage."""

import json
import queue
import random
import threading
from base64 import b64decode
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube import api, lease
from ansible_collections.slipway.slurm.plugins.module_utils._clients.retry import RetryPolicy
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from sandbox.tools import program
from tests.support.faults.proxy import proxy
from tests.support.faults.weather import Weather, assert_names_its_cause
from tests.support.modules import MARKER, obj, ok, run_module, workload, write_chart
from tests.support.sunkcluster import CONTROL, CPU

SEEDS, IN_CI = 200, 10
RATE = 0.08
HANG_SECONDS = 300
NODES = [{"name": "cpu", "count": 1}]


@dataclass
class Trial:
    """`kept` is each stateful object as it was first seen, even if by a run that failed."""

    cluster: object
    seed: int
    namespace: str
    folder: object
    kept: dict = field(default_factory=dict)
    met: Counter = field(default_factory=Counter)
    runs: Counter = field(default_factory=Counter)

    def endure(self, name, run, requests=100, replaces=()):
        """Call `run(kubeconfig)` under faults, again if it fails, and then without.

        Every third first run loses its server for good, somewhere among its `requests`.
        """
        dice = random.Random(f"{self.seed} {name}")
        outage = dice.randrange(requests) if dice.random() < 1 / 3 else None
        for weather in (Weather(dice.random(), RATE, outage), Weather(dice.random(), RATE), Weather(0, 0)):
            result = self._attempt(run, weather)
            self.runs["failed" if result.get("failed") else "succeeded"] += 1
            print(name, result.get("msg", "succeeded"))
            assert_names_its_cause(result)
            self._check_kept(replaces)
            if not result.get("failed"):
                break
        ok(result)

    def converge(self, name, description, requests=100):
        self.endure(name, lambda kubeconfig: self.cluster.run("cluster", description, kubeconfig), requests)
        assert ok(self.cluster.run("cluster", description, check=True))["changes"] == []

    def module(self, name, module, requests, /, **arguments):
        def run(kubeconfig, check=False):
            return run_module(module, {"kubeconfig": str(kubeconfig), "namespace": self.namespace, **arguments}, check)

        self.endure(name, run, requests)
        assert not ok(run(self.cluster.server.kubeconfig, check=True))["changed"]

    def _attempt(self, run, weather):
        results = queue.SimpleQueue()
        with hurried(weather), proxy(self.cluster.server, weather, retry_after=0, slow_seconds=0.02) as server:
            threading.Thread(target=lambda: results.put(run(server.kubeconfig)), daemon=True).start()
            result = results.get(timeout=HANG_SECONDS)
        self.met += server.injected
        secrets = self.cluster.kube.list("v1", "Secret", self.namespace)
        stored = [value for each in secrets for value in each.get("data", {}).values() if len(value) > 24]
        hidden = [MARKER, *server.tokens, *stored, *(b64decode(value).decode(errors="replace") for value in stored)]
        assert not [each for each in hidden if each in json.dumps(result)]
        return result

    def _check_kept(self, replaces):
        now = {
            ref: (each["metadata"]["uid"], each.get("data"))
            for ref, each in self.cluster.stateful(self.namespace).items()
            if "slipway" not in ref.name and ref.name not in replaces
        }
        self.kept = {ref: each for ref, each in self.kept.items() if ref.name not in replaces}
        assert {ref: now.get(ref) for ref in self.kept} == self.kept
        self.kept = now


@contextmanager
def hurried(weather):
    """The client's pauses are a hundredth as long, and it gives up at once on a server that is down for good."""

    class Hurried:
        first_contact = outage = property(lambda self: 0 if weather.down else RetryPolicy.outage)
        delay = RetryPolicy(first_delay=RetryPolicy.first_delay / 100).delay

    with patch.object(api, "RetryPolicy", Hurried), patch.object(lease, "DURATION_SECONDS", 2):
        yield


def slinky(trial):
    database = {"backend": "mariadb", "password": MARKER}
    description = trial.cluster.describe("slinky", trial.namespace, version="1.2.1", nodes=NODES, database=database)
    trial.converge("create", description, 170)
    key = Ref("v1", "Secret", f"{trial.namespace}-auth-jwt", trial.namespace)
    before = trial.cluster.kube.get(key)["data"]

    def rotate(kubeconfig):
        return trial.cluster.run("rotate", description, kubeconfig, credentials=["jwt_key"])

    trial.endure("rotate", rotate, 80, replaces=[key.name])
    after = trial.cluster.kube.get(key)["data"]
    assert (after.keys(), after != before) == (before.keys(), True)
    left = trial.cluster.kube.list("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")
    assert not [each for each in left if trial.namespace in each["metadata"]["name"]]
    assert not trial.cluster.kube.get(Ref("v1", "Secret", f"{trial.namespace}-slipway-journal", trial.namespace))


def sunk(trial):
    settings = {"version": "8.0.0", "nodes": NODES, "database": {"backend": "moco"}}
    trial.converge("create", trial.cluster.describe("sunk", trial.namespace, **settings), 90)


def sunk_cluster(trial):
    description = trial.cluster.describe("sunkcluster", trial.namespace, version="8.0.0", nodes=[CONTROL, CPU])
    trial.converge("create", description, 50)
    trial.converge("grow", {**description, "nodes": [CONTROL, {**CPU, "count": 9}]}, 50)


def release(trial):
    key = obj("Secret", "key", stringData={"password": MARKER})
    where = {"name": "demo", "chart": {"ref": str(write_chart(trial.folder / "chart"))}}
    for name in ("first", "second"):
        values = {"objects": [key, obj("ConfigMap", name), workload("app", args=[name])]}
        trial.module(name, "release", 40, values=values, **where)
        assert [each["metadata"]["name"] for each in trial.cluster.kube.list("v1", "ConfigMap", trial.namespace)] == [
            name
        ]


def objects(trial):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    definitions = [obj("PersistentVolumeClaim", "data", spec=claim), *(obj("ConfigMap", f"c{n}") for n in range(12))]
    trial.module("objects", "resources", 40, definitions=definitions)
    for keys in ("a", "ab", "abc"):
        trial.module(f"secret {keys}", "secret", 6, name=keys, generate={key: {} for key in keys})
    late = threading.Timer(0.3, trial.cluster.kube.create, [obj("ConfigMap", "late", trial.namespace, data={"a": "b"})])
    late.start()
    trial.module("wait", "wait", 4, targets=[{"kind": "ConfigMap", "name": "late", "expression": "data.a"}])


STORIES = (slinky, sunk, sunk_cluster, release, objects)


@pytest.fixture(scope="module")
def tally(request):
    counts = Counter()
    yield counts
    terminal = request.config.pluginmanager.get_plugin("terminalreporter")
    with request.config.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
        terminal.write_line(f"\nIn process: {dict(sorted(counts.items()))}")


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.soak] * (n >= IN_CI)) for n in range(SEEDS)])
def test_nothing_is_lost_and_a_rerun_converges(cluster, seed, tally, tmp_path, monkeypatch):
    (tmp_path / "helm").symlink_to(program(("helm3", "helm")[seed % 2]))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    trial = Trial(cluster, seed, cluster.namespace(f"seed-{seed}"), tmp_path)
    STORIES[seed % len(STORIES)](trial)
    assert trial.met
    assert trial.kept
    tally.update({"seeds": 1, "faults": trial.met.total(), **{f"runs {how}": n for how, n in trial.runs.items()}})
