"""A cluster with jobs in a sandbox, and upgrades of it.

As a program, it runs one module inside the sandbox: the request is JSON on standard input, and so is the result on
standard output.
"""

import importlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

import pyrage
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute

from sandbox.image import rootfs
from sandbox.state import CHECKOUT
from tests.support.killing import Point, killed_at
from tests.support.modules import ok

ADMIN_REASON = "fan 3 rattles"
GATE = "/tmp/may-end"  # Inside a worker's pod
UNTIL_RELEASED = f"until [ -e {GATE} ]; do sleep 1; done"
MARIADB = 'mariadb -nN -u"$MARIADB_USER" -p"$MARIADB_PASSWORD" "$MARIADB_DATABASE"'  # In the bundled database's pod
UNTIL_REQUEUED = '[ -n "$SLURM_RESTART_COUNT" ] || sleep 3600'


def backup_to(folder):
    return {"folder": str(folder), "key": str(pyrage.x25519.Identity.generate())}


def steps(result):
    """Each change as its stage, object and impact. The backup's name has the time in it."""
    return sorted(
        (
            each["detail"].partition(":")[0],
            each["kind"],
            "" if each["kind"] == "Backup" else each["name"],
            each["impact"],
        )
        for each in result["changes"]
    )


def finding(result, id):
    return next(each for each in result["findings"] if each["id"] == id)


@dataclass
class Site:
    sandbox: object
    description: dict

    @property
    def namespace(self):
        return self.description["namespace"]

    def start(self, module="upgrade", check=False, kill_at=None, **changed):
        request = {"module": module, "description": {**self.description, **changed}, "check": check, "kill_at": kill_at}
        environment = {**self.sandbox.state.environment(), "PYTHONPATH": str(CHECKOUT / ".collections")}
        command = self.sandbox.command(sys.executable, "-m", __name__)
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
        process.stdin.write(json.dumps(request))
        process.stdin.close()
        return process

    @staticmethod
    def result(process):
        with process:
            return json.load(process.stdout)

    @staticmethod
    def kill(process):
        """With its child, which is the one inside the sandbox."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)

    def run(self, module="upgrade", **options):
        return self.result(self.start(module, **options))

    def await_during(self, what, holds, process):
        def holds_in_time():
            assert process.poll() is None, self.result(process)
            return holds()

        self.sandbox.wait_for(what, holds_in_time, 900)

    def await_drain(self, node, process):
        def drained():
            return "DRAIN" in self.slurm("scontrol", "show", "node", node, check=False)

        self.await_during(f"the drain of {node}", drained, process)

    def objects(self, kind, *words):
        found = self.sandbox.kubectl("get", kind, "-n", self.namespace, *words)["items"]
        return {each["metadata"]["name"]: each for each in found if "deletionTimestamp" not in each["metadata"]}

    def pods(self, container):
        return {
            name: pod
            for name, pod in self.objects("pods").items()
            if any(each["name"] == container for each in pod["spec"]["containers"])
        }

    def workers(self):
        """By node name."""
        return {pod["spec"].get("hostname", name): pod for name, pod in self.pods("slurmd").items()}

    def worker_uids(self):
        return {name: pod["metadata"]["uid"] for name, pod in self.workers().items()}

    def images(self, container):
        containers = (each for pod in self.pods(container).values() for each in pod["spec"]["containers"])
        return {each["image"] for each in containers if each["name"] == container}

    def slurm(self, *words, check=True):
        pod = next(iter(self.pods("slurmctld")), "none")
        return self.sandbox.in_pod(self.namespace, pod, *words, container="slurmctld", check=check)

    def submit(self, script, *options):
        return self.slurm("sbatch", "--parsable", "--chdir=/tmp", "--mem=50", *options, f"--wrap={script}").strip()

    def runs(self, job):
        """The state of each time that the job was started."""
        return self.slurm("sacct", "-nPX", "--duplicates", f"--jobs={job}", "--format=State").split()

    def await_runs(self, job, *states):
        self.sandbox.wait_for(f"job {job} to be {states}", lambda: self.runs(job) == list(states))

    def await_ends(self, job):
        """How many of an array's tasks ended in each state."""

        def ended():
            states = Counter(word for word in self.runs(job) if word.isupper())
            return states.keys().isdisjoint(("PENDING", "RUNNING")) and states

        return self.sandbox.wait_for(f"the end of job {job}", ended, 600)

    def await_release(self, node, suite):
        """Until the node has registered with the Slurm of this Debian suite."""
        wanted = f"Version={rootfs.slurm_version(suite)}"
        self.sandbox.wait_for(
            f"{wanted} on {node}", lambda: wanted in self.slurm("scontrol", "show", "node", node), 300
        )

    def slurm_runs(self, suite):
        """Whether slurmctld answers, and is the Slurm of this Debian suite."""
        return f"= {rootfs.slurm_version(suite)}\n" in self.slurm("scontrol", "show", "config", check=False)

    def versions(self):
        """Of slurmctld and the workers, as they report them."""
        text = self.slurm("scontrol", "show", "config") + self.slurm("scontrol", "show", "nodes")
        return set(re.findall(r"(?:SLURM_VERSION += |\bVersion=)(\S+)", text))

    def job_columns(self):
        """Of the job table in the bundled database."""
        query = "SHOW COLUMNS FROM hpc_job_table;"
        rows = self.sandbox.in_pod(self.namespace, "hpc-mariadb-0", "sh", "-c", MARIADB, stdin=query)
        return {row.split()[0] for row in rows.splitlines()}

    def release(self, node):
        self.sandbox.in_pod(self.namespace, self.workers()[node]["metadata"]["name"], "touch", GATE, container="slurmd")

    def drains(self):
        rows = self.slurm("sinfo", "--noheader", "--Node", "--states=drain", "--format=%N|%E").splitlines()
        return dict(row.split("|") for row in rows)

    def belongings(self, job):
        """What no upgrade may change."""
        secrets = self.objects("secrets")
        keys = [name for name in secrets if any(word in name for word in ("auth", "munge", "jwt", "host-keys"))]
        return {
            "keys": {name: secrets[name]["data"] for name in keys},
            "claims": {name: each["metadata"]["uid"] for name, each in self.objects("pvc").items()},
            "record": self.slurm("sacct", "-nP", f"--jobs={job}", "--format=JobID,DBIndex,Submit,Start,End,State"),
            "associations": self.slurm("sacctmgr", "-nP", "show", "associations", "format=ID,Account,User"),
        }

    def leftovers(self):
        names = [*self.objects("secrets"), *self.objects("configmaps"), *self.objects("leases")]
        names += re.findall(r"ReservationName=(\S+)", self.slurm("scontrol", "show", "reservations"))
        ours = ("-slipway-journal", "-slipway-drains", "slipway-hpc", "slipway_roll", "slipway_restart")
        return [name for name in names if name.endswith(ours)]


@dataclass
class Stream:
    """300 short jobs and 24 of two nodes, none of which Slurm may requeue. A third of each starts at once.

    The others are held until `release`, so that they meet the workers' roll however long the stages before it take.
    """

    site: Site
    short: list = field(default_factory=list)
    wide: list = field(default_factory=list)

    def start(self):
        for thirds, options in ((1, ()), (2, ("--hold",))):
            array = (f"--array=1-{100 * thirds}%{4 * thirds**2}", "--no-requeue", "--time=5", "--output=/dev/null")
            self.short.append(self.site.submit("srun sleep 2", *array, *options))
            array = (f"--array=1-{8 * thirds}%{thirds**2}", "--nodes=2", "--nice=100", *array[1:])
            self.wide.append(self.site.submit("srun sleep 3", *array, *options))
        return self

    def release(self):
        self.site.slurm("scontrol", "release", f"{self.short[-1]},{self.wide[-1]}")

    def waiting(self):
        """How many of the short jobs have not ended."""
        return len(self.site.slurm("squeue", "-hr", f"--jobs={','.join(self.short)}", "--format=%i").split())

    def ends(self):
        return tuple(self.site.await_ends(",".join(each)) for each in (self.short, self.wide))


@dataclass
class Journey:
    """One upgrade under load: a job that cannot be requeued, one that is, two in the queue, and an admin's drain.

    With a `stream`, that flows too, and goes on for a while on workers of both releases.
    """

    site: Site
    stream: Stream | None = None
    seen: dict = field(default_factory=dict)

    def make(self, version):
        site, seen = self.site, self.seen
        ok(site.run("cluster"))
        # A job's script runs on its first node, and the job fails only if that is the new one.
        second, first, self.drained = sorted(site.workers())
        self.versions = site.versions()
        self.past = site.submit("true")
        site.await_runs(self.past, "COMPLETED")
        site.slurm("scontrol", "update", f"NodeName={self.drained}", "State=DRAIN", f"Reason={ADMIN_REASON}")
        self.running = site.submit(UNTIL_RELEASED, "--no-requeue", f"--nodelist={first}")
        self.requeued = site.submit(UNTIL_REQUEUED, "--requeue", f"--nodelist={second}")
        self.queued = site.submit("true", f"--dependency=afterok:{self.running}")
        self.kept_out = site.submit("true", "--nice=1000", f"--nodelist={self.drained}")
        site.await_runs(self.running, "RUNNING")
        site.await_runs(self.requeued, "RUNNING")
        self.belongings, self.pods = site.belongings(self.past), site.worker_uids()

        site.description = {**site.description, "version": version, "upgrade": {"requeue": {"after": 1}}}
        mark = site.sandbox.audit.mark()
        seen["rehearsal"] = ok(site.run(check=True))
        self.rehearsal_writes = site.sandbox.audit.writes(mark)
        if self.stream:
            self.job_columns = site.job_columns()
            self.stream.start()
        process = site.start()
        try:
            if self.stream:
                site.await_during("the new slurmctld", lambda: site.slurm_runs(rootfs.UNSTABLE), process)
                self.stream.release()
                site.await_release(second, rootfs.UNSTABLE)
                left = max(self.stream.waiting() - 40, 0)
                site.await_during("jobs beside both releases", lambda: self.stream.waiting() <= left, process)
            site.await_drain(first, process)
            seen["rival"] = site.run()
            self.held = site.runs(self.running), site.worker_uids()[first] == self.pods[first]
            site.release(first)
            seen["upgrade"] = ok(site.result(process))
        finally:
            site.kill(process)
        # Slurm keeps a requeued job back for two minutes.
        site.slurm("scontrol", "update", f"JobId={self.requeued}", "StartTime=now", check=False)
        return self


def _show(text):
    sys.stderr.write(f"{time.strftime('%H:%M:%S')} {text}\n")


def _main():
    request = json.load(sys.stdin)
    task = importlib.import_module(f"ansible_collections.slipway.slurm.plugins.modules.{request['module']}").TASK
    result = {"killed": True}
    with killed_at(Point(*request["kill_at"])) if request["kill_at"] else nullcontext():
        result = execute(task, {"description": request["description"]}, check_mode=request["check"], show=_show)
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _main()
