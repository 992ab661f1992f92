"""A Slinky cluster in the sandbox, each operation on it under faults, and what must hold afterwards."""

import base64
import json
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from sandbox.state import CHECKOUT
from tests.support import upgrading
from tests.support.faults import driver
from tests.support.faults.weather import assert_names_its_cause
from tests.support.modules import MARKER, ok
from tests.support.upgrading import ADMIN_REASON, GATE

RATE = 0.03
_TURNS = 5
# How a run names a daemon that was restarted under it.
_RESTARTED = (
    "database-down",
    "database-failed",
    "slurm-silent",
    "webhook-unavailable",
    "command-failed",
    "exec-failed",
)
_UNTIL_DRAINED = (
    f"until [ -e {GATE}-$SLURM_JOB_ID ] || sinfo -hn $SLURMD_NODENAME -o %T | grep -q drain; do sleep 2; done"
)


@dataclass
class Site(upgrading.Site):
    """`past` is a job that has ended, and `failures` are the messages of the last operation's failed runs."""

    past: str = ""
    failures: list = field(default_factory=list)

    def attempt(self, module, seed, events=(), rate=RATE, *, each_once=False, playbook="", **options):
        """One run's result, and the faults that it met. It ends, names the cause if it fails, and shows no secret."""
        order = {"module": module, "playbook": playbook, "arguments": {"description": self.description, **options}}
        order |= {"seed": seed, "rate": rate, "each_once": each_once, "events": events}
        hidden = self.secret_values()
        done = subprocess.run(
            self.sandbox.command(sys.executable, "-m", driver.__name__),
            env={**self.sandbox.state.environment(), "PYTHONPATH": str(CHECKOUT / ".collections")},
            input=json.dumps(order),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        outcome = json.loads(done.stdout)
        result, injected = outcome["result"], Counter(outcome["injected"])
        print(f"{module}, seed {seed}: {dict(injected)}: {result['msg'] if result.get('failed') else 'succeeded'}")
        shown = json.dumps([result, outcome["said"]])
        assert not [each for each in (*hidden, *self.secret_values(), *outcome["tokens"]) if each in shown]
        assert_names_its_cause(result, _RESTARTED if injected.keys() & driver.PODS.keys() else ())
        self._await_restarts(injected)
        return result, injected

    def endure(self, module, seed, events=(), **options):
        """Run it under faults, again if it fails, and then without. Returns all the faults that it met.

        An event that a run did not reach waits for the next. A run that meets no fault must succeed.
        """
        met, self.failures = Counter(), []
        for turn in range(_TURNS):
            rate = RATE if turn < 2 else 0
            result, injected = self.attempt(module, f"{seed} {turn}", events, rate, **options)
            met += injected
            if not result.get("failed"):
                break
            self.failures.append(result["msg"])
            assert rate or injected, result["msg"]
            events = [event for event in events if {"cut": "cut-exec"}.get(event[2], event[2]) not in injected]
            options.pop("each_once", None)
        ok(result)
        assert self.leftovers() == []
        return met

    def _await_restarts(self, injected):
        def back(what):
            pods = self.sandbox.kubectl("get", "pods", "--all-namespaces", "-l", driver.PODS[what])["items"]
            if not pods:  # A run that failed may hold slurmctld.
                return what == "slurmctld" and self.sandbox.kubectl("get", "validatingadmissionpolicies")["items"]
            return all(
                "deletionTimestamp" not in pod["metadata"]
                and any(
                    (each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", ())
                )
                for pod in pods
            )

        for what in injected.keys() & driver.PODS.keys():
            self.sandbox.wait_for(f"the {what} to be back", lambda what=what: back(what), 400)

    def secret_values(self):
        stored = (value for each in self.objects("secrets").values() for value in each.get("data", {}).values())
        texts = (text for value in stored for text in (value, base64.b64decode(value).decode(errors="replace")))
        # Shorter ones are names, such as a database's user.
        return {MARKER, self.description["backup"]["key"], *(text for text in texts if len(text) >= 24)}

    def make_history(self):
        self.past = self.submit("true")
        self.await_runs(self.past, "COMPLETED")
        self.slurm("sacctmgr", "--immediate", "add", "account", "physics")
        self.slurm("scontrol", "update", f"NodeName={max(self.workers())}", "State=DRAIN", f"Reason={ADMIN_REASON}")

    @contextmanager
    def losing_nothing(self, *, busy=True, new_keys=()):
        """A queued job, a running one if `busy`, the records, keys and claims, and an admin's drain all outlast it."""
        node, queued = min(self.workers()), self.submit("true", "--hold")
        running = self.submit(_UNTIL_DRAINED, "--no-requeue", f"--nodelist={node}") if busy else None
        if running:
            self.await_runs(running, "RUNNING")
        before, drains = self.belongings(self.past), self.drains()
        assert all(before.values())
        assert drains
        yield
        assert not ok(self.run("cluster", check=True))["changed"]
        after = self.belongings(self.past)
        assert {name for name, key in before["keys"].items() if after["keys"][name] != key} == set(new_keys)
        assert before["claims"].items() <= after["claims"].items()
        assert (after["record"], after["associations"]) == (before["record"], before["associations"])
        assert self.drains() == drains
        self.slurm("scontrol", "release", queued)
        if running:
            pod = self.workers()[node]["metadata"]["name"]
            self.sandbox.in_pod(self.namespace, pod, "touch", f"{GATE}-{running}", container="slurmd")
        for job in filter(None, (running, queued)):
            self.await_runs(job, "COMPLETED")

    def change(self, seed, events=(), **changed):
        self.description = {**self.description, **changed}
        with self.losing_nothing():
            return self.endure("cluster", seed, events)

    def back_up(self, seed, events=(), **options):
        with self.losing_nothing():
            return self.endure("backup", seed, events, **options)

    def rotate(self, seed, events=()):
        password = self.objects("secrets")["hpc-mariadb"]["data"]
        with self.losing_nothing(new_keys=["hpc-auth-jwt"]):
            met = self.endure("rotate", seed, events, credentials=["database_password", "jwt_key"])
        assert self.objects("secrets")["hpc-mariadb"]["data"] != password
        return met

    def upgrade(self, seed, events=(), **changed):
        workers = set(self.worker_uids().values())
        with self.losing_nothing():
            self.description = {**self.description, **changed}
            met = self.endure("upgrade", seed, events)
        assert workers.isdisjoint(self.worker_uids().values())
        return met

    def restore(self, seed, events=()):
        """The account that is removed after the backup is among what must be there in the end."""
        with self.losing_nothing(busy=False):
            ok(self.run("backup"))
            self.slurm("sacctmgr", "--immediate", "delete", "account", "physics")
            return self.endure("restore", seed, events, backup="latest", confirm=[self.description["name"]])

    def migrate(self, seed, events=(), **changed):
        with self.losing_nothing():
            self.description = {**self.description, **changed}
            return self.endure("migrate", seed, events, confirm=[self.description["name"]])
