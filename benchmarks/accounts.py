"""Times the accounts module against its target: python benchmarks/accounts.py

An unchanged run over 5,000 associations takes under 5 s, Slurm's own time included, and five times the associations
take at most six times as long. It builds a cluster in a sandbox of its own; each unchanged figure is the best of five.
"""

import os
import sys
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(CHECKOUT), str(CHECKOUT / ".collections")]

from sandbox import lifecycle  # noqa: E402
from sandbox.state import State  # noqa: E402
from tests.support.accounts import modules_in  # noqa: E402
from tests.support.clusters import SANDBOX_SLINKY  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402

ROUNDS = 5
SIZES = (1000, 5000)
TEAM = 50
CLUSTER = {
    **SANDBOX_SLINKY,
    "name": "bench",
    "nodes": [{"name": "cpu", "count": 1, "memory": "1Gi"}],
    "database": {"backend": "mariadb", "resources": {"memory": "1Gi"}},
    "login": {"enabled": False},
}


def described(associations: int) -> dict[str, Any]:
    """Teams of fifty, each user in one, and one user in five with limits of their own."""
    teams = [
        {
            "name": f"team{team}",
            "fairshare": 10 + team,
            "qos": ["normal", "high"],
            "limits": {"GrpTRES": {"cpu": 512, "mem": "2T"}},
            "coordinators": [f"user{team * TEAM}"],
            "users": [
                {"name": f"user{number}", "limits": {"MaxJobs": 20} if number % 5 == 0 else {}}
                for number in range(team * TEAM, (team + 1) * TEAM)
            ],
        }
        for team in range(associations // TEAM)
    ]
    return {**CLUSTER, "accounts": {"qos": [{"name": "high", "priority": 10}], "accounts": teams, "prune": True}}


def seconds(result: dict[str, Any], *, changed: bool) -> float:
    if result.get("failed") or result["changed"] != changed:
        sys.exit(result.get("msg") or f"Expected changed={changed}.")
    return float(result["seconds"])


def measure(sandbox: Sandbox) -> list[float]:
    unchanged = []
    with modules_in(sandbox) as run:
        seconds(run("cluster", described(TEAM)), changed=True)
        for size in SIZES:
            first = seconds(run("accounts", described(size)), changed=True)
            unchanged.append(min(seconds(run("accounts", described(size)), changed=False) for _ in range(ROUNDS)))
            print(f"{size} associations: {first:.1f} s to grow to them, {unchanged[-1]:.2f} s unchanged", flush=True)
    return unchanged


def main() -> int:
    state = State.named(f"bench-{os.getpid()}")
    lifecycle.up(state)
    try:
        small, large = measure(Sandbox(state))
    finally:
        lifecycle.down(state)
    return int(large >= 5 or large > 6 * small)


if __name__ == "__main__":
    sys.exit(main())
