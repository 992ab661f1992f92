"""Runs inside a Debian tree, and tells for each configuration on stdin whether Slurm's real daemon starts with it."""

import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

STATE = Path("/var/spool/judge")
# Each daemon's command, and what it logs once it has read its files and loaded its plugins.
DAEMONS = {
    "slurmctld": (["slurmctld", "-D", "-vvvv"], rb"_slurmctld_background pid"),
    "slurmd": (["slurmd", "-D", "-vvv", "-Nn0"], rb"slurmd started on"),
    "slurmdbd": (["slurmdbd", "-D", "-vvv"], rb"Attempting to connect|mysql_real_connect"),
    "gres": (["slurmd", "-G", "-Nn0"], rb"(?!)"),
    "client": (["scontrol", "show", "hostnames", "n0"], rb"(?!)"),
}


def starts(daemon):
    command, ready = DAEMONS[daemon]
    shutil.rmtree(STATE, ignore_errors=True)
    STATE.mkdir()
    log, deadline = b"", time.monotonic() + 60
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as process:
        while not re.search(ready, log) and time.monotonic() < deadline:
            if select.select([process.stdout], [], [], 0.1)[0]:
                if not (more := os.read(process.stdout.fileno(), 65536)):
                    process.wait()
                    break
                log += more
            elif process.poll() is not None:
                break
        ended = process.poll()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    errors = [line for line in log.decode(errors="replace").splitlines() if re.search("error:|fatal:", line)]
    return {"starts": bool(re.search(ready, log)) or ended == 0, "errors": errors}


def judge(case):
    for name, text in case["files"].items():
        Path("/etc/slurm", name).write_text(text)
        Path("/etc/slurm", name).chmod(0o600)
    for daemon in case["daemons"]:
        if not (verdict := starts(daemon))["starts"]:
            break
    return verdict


if __name__ == "__main__":
    Path("/etc/slurm/slurm.key").write_bytes(os.urandom(64))
    Path("/etc/slurm/slurm.key").chmod(0o600)
    json.dump([judge(case) for case in json.load(sys.stdin)], sys.stdout)
