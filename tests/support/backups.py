"""A cluster with a history, and ways to back it up and restore it in process, inside the sandbox."""

import json
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from sandbox.state import CHECKOUT
from tests.support.killing import Point, killed_at, recording
from tests.support.modules import run_module

_QUERIES = {
    "jobs": "sacct -anPX -S 2000-01-01 -E now -s CD,F -o JobID,JobName,Account,QOS,State,ExitCode,Submit,End,NodeList",
    "accounts": "sacctmgr -nP show accounts",
    "associations": "sacctmgr -nP show associations",
    "qos": "sacctmgr -nP show qos",
}


@dataclass(frozen=True)
class Site:
    """`controller` and `login` select pods, `container` is slurmctld's, and `collections` holds the product."""

    sandbox: object
    description: dict
    controller: str = "app.kubernetes.io/name=slurmctld"
    login: str = "app.kubernetes.io/component=login"
    container: str = "slurmctld"
    collections: Path = CHECKOUT / ".collections"

    @property
    def namespace(self):
        return self.description["namespace"]

    def pods(self, labels):
        found = self.sandbox.kubectl("get", "pods", "-n", self.namespace, "-l", labels)["items"]
        return [pod for pod in found if not pod["metadata"].get("deletionTimestamp")]

    def slurm(self, script):
        pod = self.pods(self.controller)[0]["metadata"]["name"]
        return self.sandbox.in_pod(self.namespace, pod, "bash", "-ec", script, container=self.container).strip()

    def on_workers(self, *words):
        pods = (pod["metadata"]["name"] for pod in self.pods("app.kubernetes.io/name=slurmd"))
        return [self.sandbox.in_pod(self.namespace, pod, *words, container="slurmd").strip() for pod in pods]

    @property
    def job_table(self):
        """Of a cluster on Slinky, as is `sql`."""
        return f"{self.description['name']}_job_table"

    def sql(self, statement):
        """The rows, from the bundled database."""
        client = 'MYSQL_PWD=$MARIADB_PASSWORD mariadb -h 127.0.0.1 -u "$MARIADB_USER" -BN "$MARIADB_DATABASE" -e "$0"'
        pod = f"{self.description['name']}-mariadb-0"
        text = self.sandbox.in_pod(self.namespace, pod, "bash", "-c", client, statement)
        return [line.split("\t") for line in text.splitlines()]

    def submit(self, *options, command="true"):
        return int(
            self.slurm(f"sbatch --parsable -D /tmp -o /dev/null --mem=10 {' '.join(options)} --wrap '{command}'")
        )

    def await_state(self, job, state):
        def reached():
            return self.slurm(f"sacct -anPX -j {job} -o State") == state

        self.sandbox.wait_for(f"job {job} to be {state}", reached)

    def make_history(self):
        self.slurm(
            "sacctmgr -i add qos urgent Priority=7 MaxWall=1:00:00; "
            "sacctmgr -i add account physics Description='größe & co' Fairshare=3; "
            "sacctmgr -i add user root Account=physics"
        )
        jobs = {self.submit("-J", "naïve"): "COMPLETED", self.submit(command="exit 3"): "FAILED"}
        for job, state in jobs.items():
            self.await_state(job, state)

    def records(self):
        answers = self.slurm("; echo @@; ".join(_QUERIES.values())).split("@@")
        return {name: answer.strip().splitlines() for name, answer in zip(_QUERIES, answers, strict=True)}

    def host_key(self):
        """As a user's client meets it."""
        address = self.pods(self.login)[0]["status"]["podIP"]
        return self.slurm(f"ssh-keyscan -q -t ed25519 {address}").split()[-1]

    def call(self, module, *, check=False, kill=(), finish=True, changed=None, **options):
        """The result of one run. Before it comes a run for each point in `kill`, which is killed there.

        Unless `finish`, there are only those.
        """
        arguments = {"description": {**self.description, **(changed or {})}, **options}
        return self.run(module, arguments, check=check, kill=kill, finish=finish)

    def run(self, module, arguments, *, check=False, kill=(), finish=True):
        """As `call`, for a module that takes no description."""
        order = {"module": module, "arguments": arguments, "check": check, "kill": [*kill, *[None] * finish]}
        env = {"PYTHONPATH": str(self.collections)}
        done = self.sandbox.run(sys.executable, "-m", "tests.support.backups", stdin=json.dumps(order), env=env)
        return json.loads(done.stdout)

    def restore(self, backup, **options):
        return self.call("restore", backup=backup, confirm=[self.description["name"]], **options)


def _obey(order):
    """The result gains `points`: where any of the runs could have been killed."""
    result = {}
    with recording() as points:
        for point in order["kill"]:
            with killed_at(Point(*point)) if point else nullcontext():
                result = run_module(order["module"], order["arguments"], order["check"])
                assert not point, result
    return {**result, "points": list(dict.fromkeys(points))}


if __name__ == "__main__":
    json.dump(_obey(json.load(sys.stdin)), sys.stdout)
