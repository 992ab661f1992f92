"""Slurm's partitions, queue and topology, each read with one command however large the cluster is."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ..._clients.slurm import Slurm, SlurmError
from ..._core.version import Version
from ..._slurm.hostlist import HostLists
from ..._slurm.state import Node

NODE_STATES = ("idle", "busy", "reserved", "drained", "down", "missing", "off")
"""Slurm's many states in the few that a map can show. `missing` is a worker pod that Slurm does not know."""

QUEUE_FORMAT = "JobID:|,State:|,UserName:|,Partition:|,NodeList:|,OverSubscribe:|,EndTime:|,Reason:"
QUEUE_FORMAT_26_05 = QUEUE_FORMAT.replace("OverSubscribe:", "Exclusive:,OverSubscribe:")
"""That release tells apart whether a job shares its resources, and what it has for itself."""

_ASLEEP = {"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP", "FUTURE"}
_SET_ASIDE = {"RESERVED", "MAINTENANCE", "PLANNED", "BLOCKED", "REBOOT_REQUESTED"}


def plain_state(node: Node) -> str:
    if node.states & _ASLEEP and "DOWN" not in node.states:
        return "off"
    if not node.usable:
        return "down"
    if node.drained or "FAIL" in node.states:
        return "drained"
    if node.busy:
        return "busy"
    return "reserved" if node.states & _SET_ASIDE else "idle"


@dataclass(frozen=True)
class PartitionState:
    """A partition as Slurm has it.

    A `restricted` one admits only some users or jobs. `whole_blocks` gives each job its topology blocks for itself.
    """

    name: str
    state: str = "UP"
    default: bool = False
    min_nodes: int = 1
    max_nodes: int | None = None
    restricted: bool = False
    whole_blocks: bool = False


@dataclass(frozen=True)
class ActiveJob:
    """A job that has not left the queue. `ended` is on slurmctld's clock."""

    id: str
    state: str
    user: str = ""
    partition: str = ""
    nodes: frozenset[str] = frozenset()
    whole_blocks: bool = False
    ended: str = ""
    reason: str = ""

    def __str__(self) -> str:
        return f"job {self.id} of {self.user}"


def parse_queue(text: str) -> list[ActiveJob]:
    """Read `squeue --Format=QUEUE_FORMAT`. Raises ValueError for a line of another form."""
    jobs, expand = [], HostLists()
    for line in filter(str.strip, text.split("\n")):
        id, state, user, partition, nodes, exclusive, ended, reason = (each.strip() for each in line.split("|", 7))
        reason = "" if reason == "None" else reason
        jobs.append(ActiveJob(id, state, user, partition, expand(nodes), "TOPO" in exclusive.upper(), ended, reason))
    return jobs


def _records(text: str, first: str) -> Iterator[dict[str, str]]:
    for line in text.split("\n"):
        if line.startswith(f"{first}="):
            yield dict(re.findall(r"(?<!\S)(\w+)=(\S*)", line))


def parse_partitions(text: str) -> dict[str, PartitionState]:
    """Read `scontrol --oneliner show partitions`."""
    return {keys["PartitionName"]: _partition(keys) for keys in _records(text, "PartitionName")}


def _partition(keys: dict[str, str]) -> PartitionState:
    open_to_all = {"AllowGroups": "ALL", "AllowAccounts": "ALL", "AllowQos": "ALL", "AllocNodes": "ALL"}
    open_to_all |= {"DenyAccounts": "", "DenyQos": "", "RootOnly": "NO", "ReqResv": "NO"}
    most = keys.get("MaxNodes", "")
    return PartitionState(
        name=keys["PartitionName"],
        state=keys.get("State", "UNKNOWN"),
        default=keys.get("Default") == "YES",
        min_nodes=max(1, int(keys.get("MinNodes", 1))),
        max_nodes=int(most) if most.isdigit() else None,
        restricted=any(keys.get(key, value) != value for key, value in open_to_all.items()),
        whole_blocks=keys.get("ExclusiveTopo") == "YES" or "TOPO" in keys.get("Exclusive", ""),
    )


def parse_blocks(text: str) -> dict[str, frozenset[str]]:
    """Read `scontrol show topology`. The larger blocks that Slurm makes of these are left out."""
    expand = HostLists()
    return {keys["BlockName"]: expand(keys.get("Nodes", "")) for keys in _records(text, "BlockName")}


def read_partitions(slurm: Slurm) -> dict[str, PartitionState]:
    return slurm.read(parse_partitions, "scontrol", "--all", "--oneliner", "show", "partitions")


def read_queue(slurm: Slurm, config: Mapping[str, str]) -> list[ActiveJob]:
    read = partial(slurm.read, parse_queue, "squeue", "--all", "--noheader")
    if (version := Version.find(config.get("slurm_version", ""))) and version >= (26, 5):
        with suppress(SlurmError):  # A column that this squeue refuses should not cost the whole queue.
            return read(f"--Format={QUEUE_FORMAT_26_05}")
    return read(f"--Format={QUEUE_FORMAT}")


def read_topology(slurm: Slurm) -> dict[str, frozenset[str]]:
    return slurm.read(parse_blocks, "scontrol", "show", "topology")


def local_time(slurm: Slurm) -> datetime:
    """The time as Slurm's commands would print it: slurmctld's pod may be in another zone than this machine."""
    return slurm.read(lambda text: datetime.fromisoformat(text.strip()), "date", "+%Y-%m-%dT%H:%M:%S")
