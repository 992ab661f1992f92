"""Times directory_info against its targets: python benchmarks/directory.py

Checking 10,000 users takes under 10 s and 300 MB of our own, beside the server's time, and ten times the users take at
most twelve times as long. Each check is a process of its own, and its time is that process's CPU time, with imports.
It needs root, as slapd runs from the sandbox's image.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from sandbox.directory import SCIM_TOKENS, keys, openldap, scim  # noqa: E402
from sandbox.directory.people import GROUPS, Person  # noqa: E402
from tests.support.directory_servers import serving, slapd  # noqa: E402

SIZES = (1_000, 10_000)
SECONDS, MEGABYTES, GROWTH = 10, 300, 12
# The peak comes from /proc, since getrusage would count the pages of the process that started this one.
CHECK = """
import json, re, sys, time
from tests.support.modules import ok, run_module
started = time.monotonic()
result = ok(run_module("directory_info", json.load(sys.stdin)))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([len(result["admitted"]), time.process_time(), time.monotonic() - started, peak * 1024 / 1e6]))
"""


@dataclass(frozen=True)
class Cost:
    admitted: int
    cpu: float
    wall: float
    megabytes: float


def people(count: int) -> list[Person]:
    """Everyone is in the login group and in one more."""
    others = [name for name in GROUPS if name != "slurm-users"]
    return [Person(f"user{n}", 10_000 + n, ("slurm-users", others[n % len(others)])) for n in range(count)]


@contextmanager
def directory(kind: str, count: int, made: keys.Keys) -> Iterator[dict[str, Any]]:
    source, _, variant = kind.partition(" ")
    if source == "LDAP":
        with slapd(made, openldap.entries(people(count), made.ssh_public_key)) as server:
            yield {"ldap": {"uri": server.ldaps, "base": openldap.BASES[variant], "schema": variant}}
    else:
        application = scim.Scim(variant, page_size=500)
        application.hold(scim.resources(people(count), made.ssh_public_key))
        with serving(application, made) as url:
            yield {"scim": {"url": url, "token": SCIM_TOKENS[0]}}


def measure(kind: str, count: int, made: keys.Keys) -> Cost:
    with directory(kind, count, made) as options:
        given = json.dumps({**options, "ca": made.ca.read_text(), "login_groups": ["slurm-users"], "timeout": 600})
        env = {**os.environ, "PYTHONPATH": os.pathsep.join((str(ROOT / ".collections"), str(ROOT)))}
        output = subprocess.check_output([sys.executable, "-c", CHECK], input=given, env=env, text=True)
    cost = Cost(*json.loads(output))
    print(f"{kind:16} {count:6} users {cost.cpu:5.2f} s of CPU {cost.megabytes:4.0f} MB {cost.wall:6.1f} s in all")
    if cost.admitted != count:
        sys.exit(f"{cost.admitted} users were admitted, and {count} should be.")
    return cost


def main() -> None:
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        made = keys.make(Path(folder))
        for kind in ("LDAP rfc2307", "LDAP rfc2307bis", "SCIM index", "SCIM cursor"):
            small, large = (measure(kind, count, made) for count in SIZES)
            if large.cpu >= SECONDS or large.megabytes >= MEGABYTES or large.cpu > GROWTH * small.cpu:
                missed.append(kind)
    sys.exit(f"A target is missed for {', '.join(missed)}." if missed else None)


if __name__ == "__main__":
    main()
