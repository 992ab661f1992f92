"""Times the whole create and plan playbooks on one unchanged cluster, against an empty playbook.

The cluster runs in a sandbox: the one that SLIPWAY_SANDBOX names if that is up, or else one for this run alone.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from _timing import Ansible, Timed, count, median, summary, vendor_data, verdict

from sandbox import lifecycle
from sandbox.state import State
from tests.support.clusters import PUBLIC_KEY, SANDBOX_SLINKY, inventory

TARGET = 3
CLUSTER = {
    **SANDBOX_SLINKY,
    "namespace": "rerun",
    "nodes": [{"name": "cpu", "count": 2, "cpu": 2, "memory": "1Gi"}],
    "storage": {"home": {"size": "1Gi"}},
    "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
    "login": {"root_keys": [PUBLIC_KEY]},
}


def measure(state: State, folder: Path, rounds: int) -> None:
    ansible = Ansible(folder, state.environment(), enter=state.enter)
    hosts = ansible.write("inventory.yml", inventory(rerun=CLUSTER))
    for name in ("create", "plan"):
        ansible.run(f"slipway.slurm.{name}", hosts)
    runs: dict[str, list[Timed]] = defaultdict(list)
    requests = {}
    for _ in range(rounds):
        runs["empty"].append(ansible.floor(hosts))
        for name in ("create", "plan"):
            mark = state.api.audit.mark()
            runs[name].append(timed := ansible.run(f"slipway.slurm.{name}", hosts))
            foresaw_change = name == "plan" and "Nothing would change." not in timed.play.output
            if timed.play.changed or foresaw_change or state.api.audit.writes(mark):
                sys.exit(f"{name} did not find the cluster unchanged:\n{timed.play.output}")
            requests[name] = len(state.api.audit.requests(mark))
    print(f"empty  {summary(runs['empty'])}")
    for name, asked in requests.items():
        ratio = median(runs[name]) / median(runs["empty"])
        outcome = f"{ratio:.2f} empty playbooks; target {TARGET}: {verdict(ratio <= TARGET)}"
        print(f"{name:7}{summary(runs[name])}, {asked} requests: {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=count, default=9, help="default: %(default)s")
    rounds = parser.parse_args().rounds
    state = State.named(os.environ.get("SLIPWAY_SANDBOX") or f"bench-{os.getpid()}")
    started = lifecycle.up(state, vendor_data())
    try:
        with tempfile.TemporaryDirectory(prefix="slipway-bench-") as folder:
            measure(state, Path(folder), rounds)
    finally:
        if started:
            lifecycle.down(state)


if __name__ == "__main__":
    main()
