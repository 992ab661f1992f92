"""Slurm's nodes and jobs, and the text that its commands give for them.

`--json` changes between Slurm releases, so only `--oneliner` and explicit `--Format` output is read.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from .hostlist import HostLists

JOB_FORMAT = "JobID:|,State:|,Partition:|,NodeList:|,ReqNodes:|,TimeLeft:|,UserName:"

_Value = TypeVar("_Value")
_TIME = re.compile(r"(?:(?:([0-9]{1,9})-)?([0-9]{1,9}):)?([0-9]{1,9}):([0-9]{1,9})")
_HOLDING = ("RUNNING", "COMPLETING", "CONFIGURING", "SUSPENDED", "STOPPED", "SIGNALING", "STAGE_OUT", "RESIZING")
_UNUSABLE = ("DOWN", "INVALID_REG", "NOT_RESPONDING", "UNKNOWN", "FUTURE", "ERROR")


@dataclass(frozen=True)
class Node:
    name: str
    states: frozenset[str]
    reason: str = ""
    cpus: int = 0
    memory_mib: int = 0
    gpus: int = 0
    partitions: tuple[str, ...] = ()
    version: str = ""
    last_busy: str = ""

    @property
    def drained(self) -> bool:
        """Whether it takes no new job. It may still run some."""
        return "DRAIN" in self.states

    def drained_as(self, reason: str) -> bool:
        return self.drained and self.reason == reason

    @property
    def invalid(self) -> bool:
        """Whether it has registered with less than its record says."""
        return "INVALID_REG" in self.states

    @property
    def busy(self) -> bool:
        return bool(self.states & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def usable(self) -> bool:
        return not self.states.intersection(_UNUSABLE)

    def __str__(self) -> str:
        return f"{self.name} is {'+'.join(sorted(self.states))}" + (f" ({self.reason})" if self.reason else "")


@dataclass(frozen=True)
class Job:
    id: str
    state: str
    partitions: tuple[str, ...]
    nodes: frozenset[str]
    required_nodes: frozenset[str]
    time_left: str
    user: str

    @property
    def holds_nodes(self) -> bool:
        return self.state in _HOLDING

    @property
    def needs(self) -> frozenset[str]:
        """The nodes that it runs on, or is queued for by name."""
        return self.nodes if self.holds_nodes else self.required_nodes if self.state == "PENDING" else frozenset()

    @property
    def seconds_left(self) -> float:
        """The time to its limit, or infinity if it has none. Slurm writes INVALID once the limit has passed."""
        if not (match := _TIME.fullmatch(self.time_left)):
            return 0 if self.time_left == "INVALID" else inf
        days, hours, minutes, seconds = (int(each or 0) for each in match.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds

    def __str__(self) -> str:
        return f"{self.id} of {self.user} ({f'time left {self.time_left}' if self.holds_nodes else self.state.lower()})"


def running_on(jobs: Iterable[Job], nodes: Iterable[str]) -> list[Job]:
    wanted = set(nodes)
    return [job for job in jobs if job.holds_nodes and not job.nodes.isdisjoint(wanted)]


def needed_nodes(jobs: Iterable[Job]) -> set[str]:
    """Nodes whose record must stay: a job that names a missing node fails at slurmctld's next start."""
    return {name for job in jobs for name in (*job.required_nodes, *(job.nodes if job.holds_nodes else ()))}


def conf_value(conf: Mapping[str, str], key: str) -> str | None:
    """The value of `key`, in whatever case it is spelt."""
    return next((value for name, value in conf.items() if name.lower() == key.lower()), None)


def over_defaults(defaults: Mapping[str, _Value], given: Mapping[str, str]) -> dict[str, _Value | str]:
    """The defaults with `given` over them. Keys match without regard to case, as they do in Slurm."""
    spelling = {key.lower(): key for key in defaults}
    return {**defaults, **{spelling.get(key.lower(), key): value for key, value in given.items()}}


def parse_nodes(text: str) -> list[Node]:
    """Read `scontrol --oneliner show nodes`. Raises ValueError for a node with no state."""
    return [_node(record) for record in re.split(r"^(?=NodeName=)", text, flags=re.MULTILINE)[1:]]


def _node(record: str) -> Node:
    # The reason is free text, so nothing after its start is taken for a key.
    head, _, tail = record.partition(" Reason=")
    keys = dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", head)))
    if not keys.get("State"):
        raise ValueError("a node has no state")
    return Node(
        name=keys["NodeName"],
        states=frozenset(keys["State"].split("+")),
        reason=re.split(r" \[[^\s@\[]+@\d{4}-[^\s\]]+\]", tail, maxsplit=1)[0].strip(),
        cpus=int(keys.get("CPUEfctv", 0)),
        memory_mib=int(keys.get("RealMemory", 0)) - int(keys.get("MemSpecLimit", 0)),
        gpus=sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:,(]+)?:([0-9]+)(?=[,(]|$)", keys.get("Gres", "")))),
        partitions=tuple(filter(None, keys.get("Partitions", "").split(","))),
        version=keys.get("Version", ""),
        last_busy=keys.get("LastBusyTime", ""),
    )


def parse_jobs(text: str) -> list[Job]:
    """Read `squeue --Format=JOB_FORMAT`. Raises ValueError for a line of another form."""
    jobs, expand = [], HostLists()
    for line in filter(str.strip, text.split("\n")):
        id, state, partitions, nodes, required, time_left, user = (each.strip() for each in line.split("|", 6))
        jobs.append(Job(id, state, tuple(partitions.split(",")), expand(nodes), expand(required), time_left, user))
    return jobs
