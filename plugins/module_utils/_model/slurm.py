"""Slurm's nodes and jobs, and the text that its commands give for them.

`--json` changes between Slurm releases, so only `--oneliner` and explicit `--Format` output is read.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf, prod
from typing import TypeVar

from . import wording

MAX_HOSTS = 200_000
MAX_NAME = 253
MAX_EXPANDED_BYTES = 256 * 2**20
JOB_FORMAT = "JobID:|,State:|,Partition:|,NodeList:|,ReqNodes:|,TimeLeft:|,UserName:"

_Value = TypeVar("_Value")
_NAME_OVERHEAD = 100  # What Python adds to a text in a set.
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
        """Takes no new job. It may still run some."""
        return "DRAIN" in self.states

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
        """Infinite for a job with no limit. Slurm writes INVALID once the limit has passed."""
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


def listed(items: Sequence[object], noun: str) -> str:
    """The first few, for a message."""
    return f"{noun}{'s' if len(items) > 1 else ''} {wording.listed(map(str, items), wording.FEW)}"


def over_defaults(defaults: Mapping[str, _Value], given: Mapping[str, str]) -> dict[str, _Value | str]:
    """Slurm reads keys without regard to case, so one in another spelling must not stand beside its default."""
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


class HostLists:
    """`hosts` for all the lists of one answer: equal ones share their names, and together they have a limit."""

    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}
        self._bytes = 0

    def __call__(self, hostlist: str) -> frozenset[str]:
        if hostlist not in self._known:
            self._known[hostlist] = hosts(hostlist)
            self._bytes += sum(len(name) + _NAME_OVERHEAD for name in self._known[hostlist])
            if self._bytes > MAX_EXPANDED_BYTES:
                raise ValueError(f"its host lists expand to more than {MAX_EXPANDED_BYTES // 2**20} MiB")
        return self._known[hostlist]


def hosts(hostlist: str) -> frozenset[str]:
    """Expand a list such as `a-[0-2,05],b`. Raises ValueError for a malformed one, or one past the limits."""
    if not re.fullmatch(r"(?:[^\[\]]++|\[[0-9,-]++\])*+", hostlist):
        raise ValueError("a host list is malformed")
    names: list[str] = []
    for entry in re.finditer(r"(?:[^,\[]++|\[[^\]]*+\])++", hostlist):
        names += _expanded(entry[0], MAX_HOSTS - len(names))
    return frozenset(names) - {"(null)", "n/a"}


def _expanded(entry: str, room: int) -> Iterator[str]:
    """The names are counted and measured before any is made."""
    too_many = ValueError(f"a host list names more than {MAX_HOSTS} nodes")
    if entry.count(",") >= room:
        raise too_many
    pieces = re.split(r"[\[\]]", entry, maxsplit=2 * MAX_NAME)
    ranges = [[_range(part) for part in piece.split(",")] for piece in pieces[1::2]]
    digits = sum(max(len(str(numbers[-1]).zfill(width)) for numbers, width in each) for each in ranges)
    if digits + sum(map(len, pieces[::2])) > MAX_NAME:
        raise ValueError(f"a host list has a name of more than {MAX_NAME} characters")
    if prod(sum(len(numbers) for numbers, _ in each) for each in ranges) > room:
        raise too_many
    choices = [[piece] for piece in pieces]
    choices[1::2] = [[str(number).zfill(width) for numbers, width in each for number in numbers] for each in ranges]
    return map("".join, product(*choices))


def _range(text: str) -> tuple[range, int]:
    """The numbers of `09-12`, and their least width."""
    match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
    if not match or not (numbers := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise ValueError("a host list is malformed")
    return numbers, len(match[1])
