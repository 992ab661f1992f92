"""Moves a million job records from MariaDB to MySQL: python -m sandbox exec python benchmarks/move.py [RECORDS]

The copy and its comparison take at most 1.5 times a bare dump piped into the target, within 200 MB. The bare one is
`kubectl exec ... mariadb-dump | sed | mysql`, where sed makes the two changes without which MySQL refuses it. The whole
run, which also starts pods and runs Helm, is shown beside it.
"""

import importlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backup import COLLECTIONS, DESCRIPTION, FILL, NAME, PLUGINS, TABLE, in_database, module, sql

sys.path.append(str(COLLECTIONS.parent))
from sandbox.state import ADDRESS
from sandbox.tools import program

PORT, PASSWORD = 3431, "only-for-this-benchmark"
# As Slurm's accounting guide asks, at a size that holds the table.
SETTINGS = ("--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G", "--innodb-lock-wait-timeout=900")
PORTABLE = r"1{/sandbox mode/d}; /^) ENGINE/s/_uca1400_ai_ci/_unicode_520_ci/"


@contextmanager
def mysql(folder: Path) -> Iterator[list[str]]:
    """The command of its client."""
    server = [str(program("mysqld")), "--no-defaults", "--user=root", f"--datadir={folder}/data", "--skip-log-bin"]
    socket = f"--socket={folder}/socket"
    client = [str(program("mysql")), "--no-defaults", "-uroot", "-N", socket]
    subprocess.run([*server, "--initialize-insecure"], stderr=subprocess.DEVNULL, check=True)
    places = (socket, f"--bind-address={ADDRESS}", f"--port={PORT}", "--mysqlx=OFF", "--skip-name-resolve")
    with subprocess.Popen([*server, *places, *SETTINGS], stderr=subprocess.DEVNULL) as process:
        try:
            accounts = f"CREATE USER slurm IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON slurm_acct_db.* TO slurm"
            while subprocess.run([*client, "-e", accounts], stderr=subprocess.DEVNULL, check=False).returncode:
                if process.poll() is not None:
                    sys.exit("MySQL did not start.")
                time.sleep(0.5)
            yield client
        finally:
            process.kill()


def bare(client: list[str]) -> float:
    subprocess.run([*client, "-e", "CREATE DATABASE bare"], check=True)
    # kubectl can lose the end of the output when the command ends before a slow reader has it. So the command stays.
    *entry, script = in_database("mariadb-dump --single-transaction --no-tablespaces")
    source = [*entry, f"({script}) && sleep 600"]
    pipeline = " | ".join(map(shlex.join, (["sed", f"{PORTABLE}; /^-- Dump completed/q"], [*client, "bare"])))
    started = time.monotonic()
    with subprocess.Popen(source, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as dump:
        try:
            subprocess.run(["bash", "-o", "pipefail", "-c", pipeline], stdin=dump.stdout, check=True)
        finally:
            dump.kill()
    seconds = time.monotonic() - started
    subprocess.run([*client, "-e", "DROP DATABASE bare"], check=True)
    return seconds


def run_move() -> None:
    """In a process of its own. Prints when each step began, the peak in megabytes, and the rows compared."""
    execute = importlib.import_module(f"{PLUGINS}.module_utils._ansible.execution").execute
    task, began = importlib.import_module(f"{PLUGINS}.modules.migrate").TASK, dict[str, float]()
    result = execute(task, json.load(sys.stdin), show=lambda text: began.setdefault(text, time.monotonic()))
    if result.get("failed"):
        sys.exit(result["msg"])
    steps = {text.rpartition(" ")[2]: at for text, at in began.items() if text.startswith(f"migrate {NAME}: ")}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
    print(json.dumps([steps, peak, result["legs"][0]["facts"]["tables"][TABLE]["rows"]]))


def measure(records: int, client: list[str]) -> bool:
    module("cluster", description=DESCRIPTION)
    sql(FILL.format(table=TABLE, records=records))
    plain = bare(client)
    print(f"{records} records: bare dump into the target {plain:.1f} s", flush=True)
    external = {"backend": "external", "host": ADDRESS, "port": PORT, "password": PASSWORD}
    moved = {
        "database": external,
        "upgrade": {"verify": False},
        "allow": [*DESCRIPTION["allow"], "database-unverified"],
    }
    arguments = {"description": {**DESCRIPTION, **moved}, "confirm": [NAME]}
    env, started = {**os.environ, "PYTHONPATH": str(COLLECTIONS)}, time.monotonic()
    command = [sys.executable, __file__, "--move"]
    done = subprocess.run(command, input=json.dumps(arguments), text=True, stdout=subprocess.PIPE, env=env, check=True)
    whole, (steps, peak, rows) = time.monotonic() - started, json.loads(done.stdout)
    ours, comparison = steps["switch"] - steps["copy"], steps["switch"] - steps["compare"]
    print(f"copy and comparison {ours:.1f} s ({ours / plain:.2f} times), the comparison {comparison:.1f} s of it")
    print(
        f"slurmdbd stopped {steps['keep'] - steps['stop']:.1f} s; whole run {whole:.1f} s ({whole / plain:.2f} times)"
    )
    print(f"{peak} MB; {rows} records compared")
    return bool(ours <= 1.5 * plain and peak <= 200 and rows == records)


def main() -> None:
    if sys.argv[1:] == ["--move"]:
        run_move()
        return
    with tempfile.TemporaryDirectory() as folder, mysql(Path(folder)) as client:
        try:
            met = measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, client)
        finally:
            subprocess.run(["kubectl", "delete", "namespace", NAME, "--wait=false"], check=False)
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
