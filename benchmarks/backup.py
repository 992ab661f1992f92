"""Backs up and restores a million job records: python -m sandbox exec python benchmarks/backup.py [RECORDS]

A backup, read back and all, takes at most 1.5 times a bare dump through the same compression, within 200 MB, and the
restore brings every record back. The bare dump is `kubectl exec ... mariadb-dump` into Zstandard and a file. Each
time is the best of several runs, taken in turn.
"""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pyrage
import zstandard

COLLECTIONS = Path(__file__).resolve().parents[1] / ".collections"
PLUGINS = "ansible_collections.slipway.slurm.plugins"
ROUNDS = 2
NAME = "bench"
TABLE = f"{NAME}_job_table"
DESCRIPTION = {
    "name": NAME,
    "namespace": NAME,
    "platform": "slinky",
    "version": "1.2.1",
    "charts": {"repository": "http://charts.sandbox.test/slinky"},
    "allow": ["node-capacity", "cgroup-v1"],
    "database": {"backend": "mariadb"},
}
# Finished jobs in slurmdbd's own table, with the variety of names, times and commands that resists compression.
FILL = """
SET sql_mode = '';
INSERT INTO {table} (job_db_inx, id_job, id_assoc, id_user, id_group, id_qos, account, `partition`, job_name, state,
  cpus_req, nodes_alloc, nodelist, priority, timelimit, time_submit, time_eligible, time_start, time_end, work_dir,
  submit_line, tres_alloc, tres_req)
SELECT seq, seq, 2, 1000 + seq % 311, 1000 + seq % 17, 1, CONCAT('project-', seq % 41), 'all',
  CONCAT('train-', LEFT(MD5(seq), 8)), 3, 1 + seq % 96, 1, CONCAT('gpu-', seq % 512), CRC32(seq) % 99991, 1440,
  @t := 1700000000 + seq * 7, @t, @t + CRC32(seq) % 600, @t + 600 + CRC32(-seq) % 86400,
  CONCAT('/home/user', seq % 311, '/runs/', seq DIV 50), CONCAT('sbatch --gpus=8 train.sh --seed ', CRC32(seq)),
  CONCAT('1=', 1 + seq % 96, ',2=', 1024 * (seq % 900), ',4=1,5=', 1 + seq % 96), CONCAT('1=', 1 + seq % 96, ',4=1')
FROM seq_1_to_{records};
"""


def in_database(program: str) -> list[str]:
    script = f'MYSQL_PWD=$MARIADB_PASSWORD exec {program} -h 127.0.0.1 -u "$MARIADB_USER" "$MARIADB_DATABASE"'
    return ["kubectl", "exec", "-i", "-n", NAME, f"{NAME}-mariadb-0", "--", "sh", "-c", script]


def sql(text: str) -> str:
    return subprocess.run(in_database("mariadb -N"), input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def bare_dump(file: Path) -> float:
    started = time.monotonic()
    command = in_database("mariadb-dump --single-transaction --no-tablespaces")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as dump, file.open("wb") as out:
        assert dump.stdout
        zstandard.ZstdCompressor(level=3).copy_stream(dump.stdout, out)
    if dump.returncode:
        sys.exit("The bare dump failed.")
    return time.monotonic() - started


def module(name: str, **arguments: Any) -> tuple[float, int]:
    """Seconds and peak megabytes of a process that runs it, from the interpreter's start."""
    started = time.monotonic()
    env = {**os.environ, "PYTHONPATH": str(COLLECTIONS)}
    command = [sys.executable, __file__, "--module", name]
    done = subprocess.run(command, input=json.dumps(arguments), text=True, stdout=subprocess.PIPE, env=env, check=True)
    return time.monotonic() - started, int(done.stdout)


def run_module(name: str) -> None:
    execute = importlib.import_module(f"{PLUGINS}.module_utils._ansible.execution").execute
    result = execute(importlib.import_module(f"{PLUGINS}.modules.{name}").TASK, json.load(sys.stdin))
    if result.get("failed"):
        sys.exit(result["msg"])
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6)


def measure(records: int, folder: Path) -> bool:
    description = {**DESCRIPTION, "backup": {"folder": str(folder), "key": str(pyrage.x25519.Identity.generate())}}
    module("cluster", description=description)
    sql(FILL.format(table=TABLE, records=records))
    summary = f"SELECT COUNT(*) FROM {TABLE}; CHECKSUM TABLE {TABLE};"
    before = sql(summary)
    runs = [(bare_dump(folder / "bare.zst"), *module("backup", description=description)) for _ in range(ROUNDS)]
    bare, ours, peak = min(run[0] for run in runs), min(run[1] for run in runs), max(run[2] for run in runs)
    dump = json.loads(max(folder.glob("*/*/manifest.json")).read_text())["parts"]["database.sql"]
    print(f"{before.split()[0]} records: {dump['length'] / 1e6:.0f} MB of SQL, {dump['size'] / 1e6:.0f} MB stored")
    print(f"bare dump {bare:.1f} s; backup {ours:.1f} s ({ours / bare:.2f} times), {peak} MB", flush=True)
    sql(f"TRUNCATE {TABLE};")
    seconds, restore_peak = module("restore", description=description, backup="latest", confirm=[NAME])
    whole = sql(summary) == before
    print(f"restore {seconds:.1f} s, {restore_peak} MB; count and checksum {'equal' if whole else 'DIFFER'}")
    return ours <= 1.5 * bare and max(peak, restore_peak) <= 200 and whole


def main() -> None:
    if sys.argv[1:2] == ["--module"]:
        run_module(sys.argv[2])
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            met = measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Path(folder))
        finally:
            subprocess.run(["kubectl", "delete", "namespace", NAME, "--wait=false"], check=False)
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
