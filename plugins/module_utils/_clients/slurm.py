"""Slurm's own commands, run in a pod of the cluster."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from .._core.findings import Failure, Id, blocker
from .._core.tree import dig
from .._slurm.state import JOB_FORMAT, Job, Node, parse_jobs, parse_nodes
from .kube.api import Completed, Kube

_Parsed = TypeVar("_Parsed")

_SECONDS = 45
_TRIES = 4
# An exec's arguments travel in its URL.
_NODES_AT_ONCE = 100


class SlurmError(Failure):
    def __init__(self, namespace: str, why: str) -> None:
        fix = "Look at slurmctld's pod and its log, then run again."
        super().__init__(blocker(Id.SLURM_SILENT, f"Slurm in {namespace}", f"Slurm gives no answer: {why}.", fix))
        self.why = why


class Slurm:
    """Commands run as the container's user, who is SlurmUser or root in slurmctld's. `pod` is tried before `pods`."""

    def __init__(self, kube: Kube, namespace: str, pods: str, container: str, pod: str = "") -> None:
        self._kube, self._namespace, self._pods, self._container = kube, namespace, pods, container
        self._pod = pod

    def run(self, *argv: str, stdin: bytes = b"", repeatable: bool = False) -> str:
        """A `repeatable` command is run again if its stream is cut."""
        try:
            done = self._exec(argv, stdin, _TRIES if repeatable else 1)
        except SlurmError:
            raise
        except Failure as failure:
            self._pod = ""
            id = failure.findings[0].id
            if id == Id.API_UNAUTHORIZED or (id == Id.API_FORBIDDEN and not self._kube.read_only):
                raise
            raise SlurmError(self._namespace, failure.findings[0].reason.rstrip(".")) from None
        if done.code:
            said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-500:].rstrip(".")
            raise SlurmError(self._namespace, f"{argv[0]} says: {said}")
        return done.stdout.decode(errors="replace")

    def _exec(self, argv: Sequence[str], stdin: bytes, tries: int) -> Completed:
        pod = self._pod = self._pod or self._running_pod()  # Another thread may forget it.
        try:
            return self._kube.exec(self._namespace, pod, self._container, argv, stdin, _SECONDS)
        except Failure as failure:
            if tries == 1 or failure.findings[0].id != Id.EXEC_INTERRUPTED:
                raise
        return self._exec(argv, stdin, tries - 1)

    def _running_pod(self) -> str:
        for pod in self._kube.list("v1", "Pod", self._namespace, self._pods):
            if dig(pod, "status", "phase") == "Running" and not dig(pod, "metadata", "deletionTimestamp"):
                return str(pod["metadata"]["name"])
        raise SlurmError(self._namespace, f"no pod with the labels {self._pods} is running")

    def read(self, parse: Callable[[str], _Parsed], *argv: str) -> _Parsed:
        try:
            return parse(self.run(*argv, repeatable=True))
        except ValueError as error:
            raise SlurmError(self._namespace, f"the output of {argv[0]} cannot be read, as {error}") from None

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
        """How many messages slurmctld holds for slurmdbd."""
        return self._number(r"DBD Agent queue size:", "sdiag")

    def most_unsent_records(self) -> int:
        """Beyond this it discards them."""
        return self._number(r"MaxDBDMsgs +=", "scontrol", "show", "config")

    def _number(self, label: str, *argv: str) -> int:
        if not (found := re.search(rf"^{label} *([0-9]+)", self.read(str, *argv), re.MULTILINE)):
            raise SlurmError(self._namespace, f"the output of {argv[0]} cannot be read")
        return int(found[1])

    def drain(self, nodes: Iterable[str], reason: str) -> None:
        self._each("update", nodes, "State=DRAIN", f"Reason={reason}", repeatable=True)

    def drain_each(self, reasons: Mapping[str, str]) -> None:
        """Each node with its own reason."""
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
        self.run("scontrol", "update", f"PartitionName={partition}", f"State={state.upper()}", repeatable=True)

    def _each(self, verb: str, nodes: Iterable[str], *settings: str, repeatable: bool = False) -> None:
        names = sorted(nodes)
        for start in range(0, len(names), _NODES_AT_ONCE):
            some = ",".join(names[start : start + _NODES_AT_ONCE])
            self.run("scontrol", verb, f"NodeName={some}", *settings, repeatable=repeatable)
