"""Slurm's own commands, run in a pod of the cluster."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from .._core.findings import Failure, Id, blocker
from .._slurm.state import JOB_FORMAT, Job, Node, parse_jobs, parse_nodes
from .kube.api import Kube
from .kube.errors import Forbidden, Unauthorized
from .kube.stream import ExecInterrupted
from .pod_exec import SECONDS, PodExec, find_pod, last_words
from .retry import at_once, retry

_Parsed = TypeVar("_Parsed")

_TRIES = 4
# An exec's arguments travel in its URL.
_NODES_AT_ONCE = 100


class SlurmError(Failure):
    """Slurm gave no answer, or refused a command."""

    def __init__(self, namespace: str, why: str) -> None:
        fix = "Look at slurmctld's pod and its log, then run again."
        super().__init__(blocker(Id.SLURM_SILENT, f"Slurm in {namespace}", f"Slurm gives no answer: {why}.", fix))
        self.why = why


def parse_config(text: str) -> dict[str, str]:
    shown = re.findall(r"^(\w+) *= *(.*)$", text, re.MULTILINE)
    return {key.lower(): "" if value.strip() == "(null)" else value.strip() for key, value in reversed(shown)}


class Slurm:
    """Slurm's commands: `read` for every query, and `change` for every write.

    They run as the container's user, who is SlurmUser or root in slurmctld's. `pod` is tried before those that the
    selector `pods` matches.
    """

    def __init__(
        self, kube: Kube, namespace: str, pods: str, container: str, pod: str = "", timeout: float = SECONDS
    ) -> None:
        self._kube, self._namespace, self._pods, self._container = kube, namespace, pods, container
        self._pod, self._timeout = pod, timeout

    @classmethod
    def in_pod(cls, pod: PodExec) -> Slurm:
        """Slurm in this pod and never another."""
        return cls(pod.kube, pod.namespace, "", pod.container, pod.pod, pod.timeout)

    def read(self, parse: Callable[[str], _Parsed], *argv: str) -> _Parsed:
        """A query's output as `parse` reads it. The query is repeated if its stream is cut."""
        try:
            return parse(self._run(argv, "", _TRIES))
        except ValueError as error:
            raise SlurmError(self._namespace, f"the output of {argv[0]} cannot be read, as {error}") from None

    def change(self, *argv: str, repeatable: bool, stdin: str = "") -> str:
        """Runs a command that writes. Only a `repeatable` one, harmless if run twice, is repeated after a cut."""
        return self._run(argv, stdin, _TRIES if repeatable else 1)

    def _run(self, argv: tuple[str, ...], stdin: str, tries: int) -> str:
        pause, clock = at_once(tries), self._kube.clock
        try:
            done = retry(lambda: self._pod_exec().exec(*argv, stdin=stdin), ExecInterrupted, pause, clock)
        except SlurmError:
            raise
        except Failure as failure:
            if self._pods:
                self._pod = ""
            if isinstance(failure, Unauthorized) or (isinstance(failure, Forbidden) and not self._kube.read_only):
                raise
            raise SlurmError(self._namespace, failure.findings[0].reason.rstrip(".")) from None
        if done.code:
            raise SlurmError(self._namespace, f"{argv[0]} says: {last_words(done.errors or done.output)}")
        return done.output

    def _pod_exec(self) -> PodExec:
        if not (name := self._pod):  # Read once, as another thread may reset it.
            if not (pod := find_pod(self._kube, self._namespace, self._pods, self._container)):
                raise SlurmError(self._namespace, f"no pod with the labels {self._pods} is running")
            name = self._pod = pod["metadata"]["name"]
        return PodExec(self._kube, self._namespace, name, self._container, self._timeout)

    def config(self, command: str = "scontrol") -> dict[str, str]:
        """slurmctld's settings, or for `sacctmgr` slurmdbd's, by lower-case key. One that is not set is empty."""
        return self.read(parse_config, command, "show", "config")

    def users(self) -> list[str]:
        """The users that slurmdbd knows."""
        return self.read(str.splitlines, "sacctmgr", "--noheader", "--parsable2", "show", "users", "format=User")

    def nodes(self) -> dict[str, Node]:
        return {node.name: node for node in self.read(parse_nodes, "scontrol", "--all", "--oneliner", "show", "nodes")}

    def jobs(self) -> list[Job]:
        """Every job that slurmctld remembers, those that ended within MinJobAge too."""
        return self.read(parse_jobs, "squeue", "--all", "--states=all", "--noheader", f"--Format={JOB_FORMAT}")

    def accounting_clusters(self) -> list[str]:
        """The clusters that have registered with slurmdbd."""
        rows = self.read(str, "sacctmgr", "--noheader", "--parsable2", "show", "clusters", "format=Cluster,ControlHost")
        return [name for name, _, host in (row.partition("|") for row in rows.splitlines()) if host]

    def unsent_records(self) -> int:
        """How many messages slurmctld has queued for slurmdbd."""
        found = re.search(r"^DBD Agent queue size: *([0-9]+)", self.read(str, "sdiag"), re.MULTILINE)
        return self._number(found[1] if found else "", "sdiag")

    def most_unsent_records(self) -> int:
        """How many messages slurmctld keeps for slurmdbd before it discards them."""
        return self._number(self.config().get("maxdbdmsgs", ""), "scontrol")

    def _number(self, text: str, command: str) -> int:
        if not text.isdecimal():
            raise SlurmError(self._namespace, f"the output of {command} cannot be read")
        return int(text)

    def drain(self, nodes: Iterable[str], reason: str) -> None:
        self._each("update", nodes, "State=DRAIN", f"Reason={reason}", repeatable=True)

    def drain_each(self, reasons: Mapping[str, str]) -> None:
        """Drains each node with its own reason."""
        for reason in set(reasons.values()):
            self.drain((name for name in reasons if reasons[name] == reason), reason)

    def undrain(self, nodes: Iterable[str]) -> None:
        self._each("update", nodes, "State=UNDRAIN")

    def forget(self, nodes: Iterable[str]) -> None:
        self._each("delete", nodes)

    def partition_states(self) -> dict[str, str]:
        rows = self.read(str, "sinfo", "--all", "--noheader", "--summarize", "--Format=PartitionName:|,Available:")
        states = {name: state.strip() for name, _, state in (row.partition("|") for row in rows.splitlines())}
        return {name: "inactive" if state == "inact" else state for name, state in states.items()}

    def set_partition_state(self, partition: str, state: str) -> None:
        self.change("scontrol", "update", f"PartitionName={partition}", f"State={state.upper()}", repeatable=True)

    def _each(self, verb: str, nodes: Iterable[str], *settings: str, repeatable: bool = False) -> None:
        names = sorted(nodes)
        for start in range(0, len(names), _NODES_AT_ONCE):
            some = ",".join(names[start : start + _NODES_AT_ONCE])
            self.change("scontrol", verb, f"NodeName={some}", *settings, repeatable=repeatable)
