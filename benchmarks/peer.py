"""Times this collection against kubernetes.core: the same work, in turns, on one real API server.

BENCH_JSON=FILE writes the ratios of the peer's time to ours. A missed target is printed; only a failed run, or a
difference in what the two sides left behind, makes the exit status other than 0.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import _work as work
import yaml
from _timing import Ansible, Timed, count, median, summary, verdict
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.release_records import read_release
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import (
    covers,
    differing_paths,
    without_server_fields,
)

from sandbox import apiserver, cache
from sandbox.tools import program

# The community distribution for ansible-core 2.19, which holds kubernetes.core.
DISTRIBUTION = "ansible==12.3.0"
DIGEST = "cd156f82fa87f7a899212b0efa9f7ca3a24d609212de9f78428a572eb01e5414"
OURS, PEER = "slipway.slurm", "kubernetes.core"
TARGETS = {"first_1": 2, "noop_1": 3, "noop_20": 5}
MANY = 20


def peer_collection() -> Path:
    """A collections path in the cache that holds kubernetes.core alone."""
    folder = cache.root() / "peer" / DISTRIBUTION.replace("==", "-")
    with cache.locked("peer"):
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as name:
                pinned = Path(name, "requirements.txt")
                pinned.write_text(f"{DISTRIBUTION} --hash=sha256:{DIGEST}\n")
                pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "download", "--no-deps"]
                subprocess.run([*pip, f"--dest={name}", f"--requirement={pinned}"], check=True)
                with zipfile.ZipFile(next(Path(name).glob("*.whl"))) as wheel:
                    members = [each for each in wheel.namelist() if each.startswith("ansible_collections/kubernetes/")]
                    wheel.extractall(Path(name, "unpacked"), members)
                Path(name, "unpacked").rename(folder)
    return folder


class Comparison:
    def __init__(self, server: apiserver.ApiServer, kube: Kube, folder: Path) -> None:
        self.runs: dict[tuple[str, str], list[Timed]] = defaultdict(list)
        self._kube = kube
        self._turns = itertools.count()
        # Both sides get Helm 3, since this kubernetes.core does not work with Helm 4.
        (folder / "helm").symlink_to(program("helm3"))
        path = os.pathsep.join(map(str, (folder, Path(sys.executable).parent, os.environ["PATH"])))
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(server.kubeconfig)}
        self._ansible = Ansible(folder, environment, [peer_collection()])
        for name, text in work.CHART.items():
            self._ansible.write(f"chart/{name}", text)
        playbooks = work.playbooks(folder / "chart")
        self._playbooks = {side: self._ansible.write(f"{side}.yml", plays) for side, plays in playbooks.items()}

    def round(self, size: int, sides: tuple[str, ...]) -> None:
        ends = [self.turn(side, size) for side in sides]
        if differences := list(differing_paths(*ends)):
            sys.exit(f"The two sides left different things behind, at: {differences[:10]}")

    def turn(self, side: str, size: int) -> work.Object:
        """A first run into new namespaces, then a second. Returns what they left in the API server."""
        self._remove_crds()
        turn = next(self._turns)
        homes = {f"c{index}": f"turn{turn}-c{index}" for index in range(size)}
        inventory = self._inventory(homes)
        self.runs[f"floor_{size}", ""].append(self._ansible.floor(inventory))
        states = []
        for case, changed in (("first", 2 * size), ("noop", 0)):
            timed = self._ansible.run(self._playbooks[side], inventory)
            if timed.play.changed != changed:
                sys.exit(f"{side} should have changed {changed} tasks:\n{timed.play.output}")
            self.runs[f"{case}_{size}", side].append(timed)
            states.append({cluster: self._state(cluster, home) for cluster, home in homes.items()})
        if states[0] != states[1]:
            sys.exit(f"The second run of {side} changed: {list(differing_paths(*states))[:10]}")
        return states[1]

    def _inventory(self, homes: dict[str, str]) -> Path:
        hosts = {
            cluster: {
                "home": home,
                "manifests": str(self._ansible.write(f"{home}.yaml", yaml.safe_dump_all(work.objects(cluster, home)))),
                "chart_values": work.values(cluster),
            }
            for cluster, home in homes.items()
        }
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        return self._ansible.write("inventory.yml", {"all": {"vars": local, "hosts": hosts}})

    def _remove_crds(self) -> None:
        refs = [Ref.of(crd) for crd in work.crds()]
        for ref in refs:
            self._kube.delete(ref)
        deadline = time.monotonic() + 120
        while any(self._kube.get_all(refs).values()):
            if time.monotonic() > deadline:
                sys.exit("The last turn's CRDs were not deleted within 120 s.")
            time.sleep(0.1)

    def _state(self, cluster: str, home: str) -> work.Object:
        """Every object of the cluster, whole, but for the server's bookkeeping and the namespace's name."""
        kube = self._kube
        listed = [obj for api_version, kind in work.COMPARED for obj in kube.list(api_version, kind, home)]
        wanted = work.objects(cluster, home)
        live = {Ref.of(obj): obj for obj in listed if obj.get("type") != "helm.sh/release.v1"}
        live |= kube.get_all(Ref.of(obj) for obj in wanted if not Ref.of(obj).namespace)
        release = read_release(kube, work.RELEASE, home)
        if not release or (release.status, release.revision) != ("deployed", 1):
            sys.exit(f"{home} does not have the release's first revision.")
        if lacking := [str(Ref.of(obj)) for obj in wanted if not covers(live.get(Ref.of(obj)), obj)]:
            sys.exit(f"These are not as wanted: {lacking}")
        state = {str(ref): without_server_fields(obj) for ref, obj in live.items()}
        state["release"] = {"values": release.values, "objects": list(release.objects)}
        return json.loads(json.dumps(state).replace(home, "HOME"))


def report(runs: dict[tuple[str, str], list[Timed]]) -> dict[str, float]:
    ratios = {}
    for size in (1, MANY):
        print(f"\nThe empty playbook, {size} in the inventory: {summary(runs[f'floor_{size}', ''])}")
        for case in (f"first_{size}", f"noop_{size}"):
            ratios[case] = round(median(runs[case, PEER]) / median(runs[case, OURS]), 2)
            target = f"; target {TARGETS[case]}: {verdict(ratios[case] >= TARGETS[case])}" if case in TARGETS else ""
            print(f"{case}: {ratios[case]} times as fast{target}")
            for side in (OURS, PEER):
                print(f"  {side:16}{summary(runs[case, side])}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=count, default=5, help="with one cluster (default: %(default)s)")
    parser.add_argument("--fleet-rounds", type=count, default=2, help=f"with {MANY} (default: %(default)s)")
    options = parser.parse_args()
    manifest = peer_collection() / "ansible_collections/kubernetes/core/MANIFEST.json"
    print(f"{OURS} against {PEER} {json.loads(manifest.read_text())['collection_info']['version']}", flush=True)
    with (
        apiserver.running() as server,
        closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))) as kube,
        tempfile.TemporaryDirectory(prefix="slipway-bench-") as folder,
    ):
        comparison = Comparison(server, kube, Path(folder))
        comparison.round(1, (OURS, PEER))  # Fills both sides' caches.
        comparison.runs.clear()
        for size, rounds in ((1, options.rounds), (MANY, options.fleet_rounds)):
            for index in range(rounds):
                comparison.round(size, (OURS, PEER) if index % 2 else (PEER, OURS))
                print(f"Round {index + 1} of {rounds} with {size}: both sides left the same behind.", flush=True)
    ratios = report(comparison.runs)
    if path := os.environ.get("BENCH_JSON"):
        Path(path).write_text(json.dumps(ratios, indent=2) + "\n")


if __name__ == "__main__":
    main()
