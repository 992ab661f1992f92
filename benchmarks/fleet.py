"""Times the plan playbook for 200 clusters against 20, with its peak memory.

Each fleet has one real API server. This collection installs the first cluster there from the sandbox's stand-in
Slinky charts; the others are copies of its objects and Helm record, each with its own name and namespace. No operator
and no pod runs: the plan for an unchanged cluster asks Slurm nothing.
"""

import argparse
import base64
import gzip
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from _timing import Ansible, Timed, count, median, summary, vendor_data, verdict
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube, in_parallel
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import without_server_fields

from sandbox import apiserver, charts
from sandbox.tools import program
from tests.support.clusters import inventory
from tests.support.modules import ids, obj, run_module, workload

FEW = 20
TARGET_MEGABYTES = 2048
SLINKY = "slinky.slurm.net/v1beta1"
COPIED = (
    *(("v1", kind) for kind in ("Secret", "ConfigMap")),
    *((SLINKY, kind) for kind in ("Controller", "NodeSet", "RestApi")),
)
Object = dict[str, Any]


@dataclass(frozen=True)
class Fleet:
    ansible: Ansible
    hosts: Path
    size: int

    def plan(self) -> Timed:
        timed = self.ansible.run("slipway.slurm.plan", self.hosts, memory=True)
        said = [line for line in timed.play.output.splitlines() if " would " in line and line.startswith("c0")]
        if [line for line in said if "Nothing would" not in line] != ["c0000: create would make 1 changes."]:
            sys.exit(f"The plan should have found the one drifted object, and no other:\n{timed.play.output[-6000:]}")
        if len(said) != self.size:
            sys.exit(f"{len(said)} of {self.size} clusters were planned.")
        return timed


def kubeconfig(server: apiserver.ApiServer, names: list[str]) -> Object:
    """One file with a context for each cluster, as a fleet's admin has it."""
    ca = base64.b64encode(server.ca_file.read_bytes()).decode()
    cluster = {"server": server.host, "certificate-authority-data": ca}
    return {
        "clusters": [{"name": name, "cluster": {**cluster}} for name in names],
        "users": [{"name": name, "user": {"token": server.token}} for name in names],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in names],
    }


def described(name: str, kubeconfig: Path, repository: Path) -> Object:
    return {
        "platform": "slinky",
        "version": "1.2.1",
        "name": name,
        "namespace": name,
        "kubernetes": {"kubeconfig": str(kubeconfig), "context": name},
        "charts": {"repository": str(repository)},
        "operator": {"manage": False, "crds": True},
        "nodes": [{"name": group, "count": 8, "cpu": 32, "memory": "120Gi"} for group in ("cpu", "large")],
        "login": {"enabled": False},  # Its values hold a digest of the name, which a copy would get wrong.
        "allow": ["node-capacity", "cgroup-v1", "storage-class"],
    }


def install(description: Object) -> None:
    """Everything is written before the wait for pods, which here can only run out."""
    result = run_module("cluster", {"description": {**description, "timeout": 1}})
    assert set(ids(result)) == {"wait-timeout"}, result["msg"]


def copy(kube: Kube, objects: list[Object], old: str, new: str) -> None:
    def renamed(key: str, encoded: str) -> str:
        content = base64.b64decode(encoded)
        if key == "release":
            record = gzip.decompress(base64.b64decode(content)).replace(old.encode(), new.encode())
            return base64.b64encode(base64.b64encode(gzip.compress(record))).decode()
        return base64.b64encode(content.replace(old.encode(), new.encode())).decode()

    kube.create(obj("Namespace", new))
    for model in objects:
        own = json.loads(json.dumps(without_server_fields(model)).replace(old, new))
        if model["kind"] == "Secret":
            own["data"] = {key: renamed(key, encoded) for key, encoded in model["data"].items()}
        kube.apply(own, manager=model["metadata"]["managedFields"][0]["manager"])


@contextmanager
def installed(size: int) -> Iterator[Fleet]:
    with (
        apiserver.running() as server,
        closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))) as kube,
        tempfile.TemporaryDirectory(prefix="slipway-bench-") as name,
    ):
        folder = Path(name)
        charts.package(folder, vendor_data())
        operator = workload("slurm-operator", "default")
        operator["metadata"]["labels"] = {"app.kubernetes.io/name": "slurm-operator"}
        kube.create(operator)
        names = [f"c{index:04}" for index in range(size)]
        ansible = Ansible(folder, os.environ)
        contexts = ansible.write("kubeconfig", yaml.safe_dump(kubeconfig(server, names)))
        clusters = {each: described(each, contexts, folder / "slinky") for each in names}
        first, *others = names
        install(clusters[first])
        objects = [each for kind in COPIED for each in kube.list(*kind, first)]
        in_parallel(partial(copy, kube, objects, first), others)
        node_set = kube.list(SLINKY, "NodeSet", first)[0]
        kube.patch(Ref.of(node_set), {"spec": {"replicas": 7}})
        yield Fleet(ansible, ansible.write("inventory.yml", inventory(**clusters)), size)


def measure(few: Fleet, many: Fleet, rounds: int) -> None:
    few.plan()  # Fills the caches, which the two then share.
    shutil.copytree(few.ansible.folder / "ansible", many.ansible.folder / "ansible")
    runs: dict[int, list[Timed]] = {few.size: [], many.size: []}
    for _ in range(rounds):
        for fleet in (few, many, few):
            runs[fleet.size].append(fleet.plan())
    for size, each in runs.items():
        print(f"{size:4} clusters: {summary(each)}, at most {max(run.megabytes for run in each):.0f} MiB")
    ratio, target = median(runs[many.size]) / median(runs[few.size]), 1.1 * many.size / few.size
    peak = max(run.megabytes for run in runs[many.size])
    print(f"{ratio:.2f} times the time; target {target:.3g}: {verdict(ratio <= target)}")
    print(f"{peak:.0f} MiB; target {TARGET_MEGABYTES}: {verdict(peak <= TARGET_MEGABYTES)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=count, default=1, help="default: %(default)s")
    parser.add_argument("--clusters", type=count, default=200, help="in the large fleet (default: %(default)s)")
    options = parser.parse_args()
    if options.clusters <= FEW:
        parser.error(f"the large fleet needs more than the small one's {FEW} clusters")
    folders = (program("helm").parent, Path(sys.executable).parent, os.environ["PATH"])
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    with installed(FEW) as few, installed(options.clusters) as many:
        measure(few, many, options.rounds)


if __name__ == "__main__":
    main()
