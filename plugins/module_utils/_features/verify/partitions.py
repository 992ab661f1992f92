"""The verdict on partitions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._config.description import compute
from ..._core.findings import Failure, Finding, Id, blocker, warning
from ..._core.wording import counted, listed_few
from ..._slurm.state import Node
from .nodes import ObservedGroup
from .slurm_state import PartitionState, plain_state
from .verdict import Verdict

_PATH = "slipway_partitions"


def members(nodes: Mapping[str, Node]) -> Mapping[str, list[Node]]:
    found: dict[str, list[Node]] = defaultdict(list)
    for node in nodes.values():
        for name in node.partitions:
            found[name].append(node)
    return found


def require_known(names: Collection[str], known: Collection[str], path: str) -> None:
    if unknown := [name for name in names if name not in known]:
        reason = f"Slurm has no partition {', '.join(unknown)}. It has: {', '.join(known)}."
        raise Failure(blocker(Id.PARTITION_MISSING, path, reason, "Correct the name."))


def in_service(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in nodes if plain_state(node) not in ("down", "drained")]


def verdict(
    wanted: Collection[str],
    described: Sequence[compute.Partition],
    found: Mapping[str, PartitionState],
    groups: Sequence[ObservedGroup],
    nodes: Mapping[str, Node],
    closed_ok: bool = False,
) -> Verdict:
    """Compares the partitions `found` with those `wanted` by the platform, some of which are `described`."""
    settings, inside = {each.name: each for each in described}, members(nodes)
    findings = [
        blocker(Id.PARTITION_MISSING, _PATH, f"Slurm has no partition {name}.", "Run the create playbook.")
        for name in wanted
        if name not in found
    ]
    for name, partition in found.items():
        findings += _closed(partition, settings.get(name), name in wanted or not wanted, inside[name], closed_ok)
        if setting := settings.get(name):
            findings += _left_out(setting, groups, nodes)
    if not any(partition.default for partition in found.values()):
        make, reason = (warning, "No partition is the default.") if found else (blocker, "Slurm has no partition.")
        findings.append(make(Id.NO_DEFAULT_PARTITION, _PATH, reason, "Describe one with default: true."))
    return Verdict(counted(len(found), "partition"), findings)


def _closed(
    partition: PartitionState, setting: compute.Partition | None, ours: bool, nodes: list[Node], closed_ok: bool
) -> Iterator[Finding]:
    make = blocker if ours else warning
    meant = next((value for key, value in (setting.conf if setting else {}).items() if key.lower() == "state"), "UP")
    if partition.state not in ("UP", meant.upper()):
        fix = f"Open it: scontrol update PartitionName={partition.name} State=UP"
        reason = f"Partition {partition.name} is {partition.state}."
        yield (warning if closed_ok else make)(Id.PARTITION_CLOSED, _PATH, reason, fix)
    elif partition.state == "UP" and nodes and not in_service(nodes):
        reason = f"Partition {partition.name} has no node that takes jobs: {listed_few(nodes)}."
        yield make(Id.PARTITION_UNSERVED, _PATH, reason, "Bring its nodes back into service.")


def _left_out(
    setting: compute.Partition, groups: Sequence[ObservedGroup], nodes: Mapping[str, Node]
) -> Iterator[Finding]:
    names = (name for group in groups if group.name in setting.nodes or not setting.nodes for name in group.pods)
    if absent := [name for name in names if name in nodes and setting.name not in nodes[name].partitions]:
        reason = f"Partition {setting.name} lacks {counted(len(absent), 'node')} of its groups: {listed_few(absent)}."
        fix = "Check that the nodes have their group's feature, then run scontrol reconfigure."
        yield blocker(Id.PARTITION_INCOMPLETE, _PATH, reason, fix)
