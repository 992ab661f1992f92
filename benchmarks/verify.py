"""Times verify against its targets, in a sandbox of its own: python benchmarks/verify.py [NODES]

The whole playbook takes under 30 s on a small cluster. At the read-only level the module takes under 5 s and 300 MB
for 5,000 nodes, with no more requests than for 50, paging aside.

The large cluster has a real API server and a real slurmctld. Its nodes are records in slurmctld, and copies of a real
worker's pod that no kubelet runs. So its NodeSet is not as described, and the checks of that fail.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / ".collections")]

from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import PAGE, Kube, in_parallel
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.http import Request

from sandbox import lifecycle
from sandbox.state import State
from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.directory import Directories
from tests.support.modules import ok, run_module
from tests.support.sandbox import Sandbox
from tests.support.sunkcluster import run_inside
from tests.support.verifying import Verified, statuses, with_records

ROUNDS = 3
FEW, MANY = 50, 5000
Object = dict[str, Any]


@contextmanager
def running() -> Iterator[Sandbox]:
    state = State.named(f"bench-{os.getpid()}")
    lifecycle.up(state)
    try:
        yield Sandbox(state)
    finally:
        lifecycle.down(state)


def inside(sandbox: Sandbox, step: str, given: object) -> Any:
    """Runs one of this file's steps in the sandbox's network."""
    return json.loads(sandbox.run(sys.executable, __file__, step, stdin=json.dumps(given), timeout=3600).stdout)


def copy_pods(given: Object) -> None:
    """A status cannot be created with its pod, and is half of a pod's size."""
    model, kube = given["pod"], Kube(Connection({}, os.environ))
    text = json.dumps({"labels": model["metadata"]["labels"], "spec": model["spec"]}).replace("small", "large")

    def copy(index: int) -> None:
        own = json.loads(text.replace("worker-n-0", f"worker-n-{index}").replace('"n-0"', f'"n-{index}"'))
        metadata = {"name": f"large-worker-n-{index}", "namespace": "large", "labels": own["labels"]}
        spec = {**own["spec"], "nodeName": None, "schedulerName": "nobody"}
        kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        path, status = f"/api/v1/namespaces/large/pods/{metadata['name']}/status", {"status": model["status"]}
        kube.transport.send(Request("PATCH", path, "patch", "status", {}, status, "application/merge-patch+json"))

    in_parallel(copy, range(given["first"], given["end"]))


def measure(description: Object) -> Object:
    import resource

    started = time.perf_counter()
    result = run_module("verify", {"description": description})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"seconds": time.perf_counter() - started, "megabytes": peak, "result": result}


def small_cluster(sandbox: Sandbox) -> float:
    described = {
        **SANDBOX_SLINKY,
        "name": "small",
        "namespace": "small",
        "nodes": [{"name": "n", "count": 2, "cpu": 2, "memory": "1Gi"}],
        "storage": {"home": {"size": "1Gi"}},
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "identity": Directories(sandbox).ldap(),
        "login": {"groups": ["slurm-users"]},
    }
    ok(run_inside(sandbox, "cluster", description=described))
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            started = time.perf_counter()
            play = sandbox.playbook("slipway.slurm.verify", inventory(small={**described, "output_dir": folder}))
            times.append(time.perf_counter() - started)
            assert play.rc == 0, play.output
    return min(times)


def large_cluster(sandbox: Sandbox, many: int) -> Iterator[tuple[int, float, float, int]]:
    large = Verified(sandbox, with_records("large", f"n-[0-{many - 1}]", many), "large-controller-0")
    ok(run_inside(sandbox, "cluster", description=large.description))
    large.wake(f"n-[0-{many - 1}]")
    model = sandbox.kubectl("get", "pod", "-n", "small", "small-worker-n-0")
    sandbox.run("kubectl", "-n", "slinky", "scale", "deploy/slurm-operator", "--replicas=0")
    sandbox.run("kubectl", "-n", "slinky", "wait", "--for=delete", "pod", "-l", "app.kubernetes.io/name=slurm-operator")
    for first, count in ((0, FEW), (FEW, many)):
        inside(sandbox, "copy_pods", {"pod": model, "first": first, "end": count})
        nodes = [{**large.description["nodes"][0], "count": count}]
        described = {**large.description, "nodes": nodes, "verify": {"level": "read-only"}}
        runs = []
        for _ in range(ROUNDS):
            mark = sandbox.audit.mark()
            runs.append(inside(sandbox, "measure", described))
        found = statuses(runs[-1]["result"])
        assert "error" not in found.values() and found["node-counts"] == found["resources"] == "passed", found
        requests = len(sandbox.audit.requests(mark)) - count // PAGE
        yield count, min(each["seconds"] for each in runs), max(each["megabytes"] for each in runs), requests


def main(size: int) -> int:
    with running() as sandbox:
        whole = small_cluster(sandbox)
        print(f"The playbook at the full level, 2 nodes: {whole:.1f} s (target 30)", flush=True)
        few, many = large_cluster(sandbox, size)
    for nodes, seconds, megabytes, requests in (few, many):
        print(f"Read-only, {nodes:,} nodes: {seconds:.1f} s, {megabytes:.0f} MB, {requests} requests besides paging")
    print("Targets for 5,000 nodes: 5 s, 300 MB, and no more requests")
    return int(whole >= 30 or many[1] >= 5 or many[2] >= 300 or many[3] > few[3])


if __name__ == "__main__":
    (word,) = sys.argv[1:] or [str(MANY)]
    if word.isdigit():
        sys.exit(main(int(word)))
    print(json.dumps({"copy_pods": copy_pods, "measure": measure}[word](json.load(sys.stdin))))
