"""Asking Slurm, and running other commands, in a pod."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from sandbox.standin.api import Object
from sandbox.standin.kube import SyncError

_TASKS = Path("/run/containerd/io.containerd.runtime.v2.task/k8s.io")


def run_in(pod: Object, container: str, *command: str, stdin: str = "", seconds: float = 10) -> str:
    """Run a command as root in a container, for a fraction of what an exec through the API server costs."""
    name = pod["metadata"]["name"]
    running = {
        each["name"]: each["containerID"].removeprefix("containerd://")
        for each in pod["status"].get("containerStatuses", [])
        if "running" in each["state"]
    }
    if container not in running:
        raise SyncError(f"Container {container} of {name} is not running")
    try:
        pid = (_TASKS / running[container] / "init.pid").read_text()
        done = subprocess.run(
            ["nsenter", "--target", pid, "--mount", "--net", "--uts", "--root", "--wd", *command],
            env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=seconds,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SyncError(f"{command[0]} gave no answer in {name}") from error
    if done.returncode:
        raise SyncError(f"{command[0]} failed in {name}: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Node:
    states: frozenset[str]
    """The base state and the flags, as scontrol spells them: IDLE, MIXED, DRAIN, NOT_RESPONDING and so on."""
    reason: str

    @property
    def busy(self) -> bool:
        return bool(self.states & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def drained(self) -> bool:
        return "DRAIN" in self.states and not self.busy


@dataclass(frozen=True)
class Slurm:
    """A cluster, reached through its slurmctld pod. Every call raises SyncError when there is no answer."""

    pod: Object
    container: str = "slurmctld"

    def scontrol(self, *words: str) -> str:
        return run_in(self.pod, self.container, "scontrol", *words)

    def nodes(self) -> dict[str, Node]:
        nodes = {}
        for record in self.scontrol("--all", "show", "nodes").split("\n\n"):
            lines = [line.strip() for line in record.strip().splitlines()]
            fields = dict(line.split("=", 1) for line in lines if "=" in line)
            if "NodeName" in fields:
                states = frozenset(fields["State"].split()[0].split("+"))
                nodes[fields["NodeName"].split()[0]] = Node(states, fields.get("Reason", "").rsplit(" [", 1)[0])
        return nodes

    def set_state(self, node: str, state: str, reason: str = "") -> None:
        self.scontrol("update", f"NodeName={node}", f"State={state}", *([f"Reason={reason}"] if reason else []))
