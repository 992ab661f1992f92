"""Whether Kubernetes' nodes can hold the workers. An autoscaler may bring more, so each finding can be accepted."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._clients.kube.api import ApiError
from ..._core.findings import Finding, Id, hazard, note, warning
from ..._core.objects import Object
from ..._core.quantity import amount
from ..._core.tree import dig
from ..._kubernetes.placement import Placement
from ..._platforms.base.interface import Workers
from ..context import Cluster


def check(cluster: Cluster, changing: Sequence[Workers]) -> Iterator[Finding]:
    placed = [(group, group.placement) for group in cluster.desired.workers if group.placement and group.count]
    if not any(group in changing for group, _ in placed):
        return
    if (nodes := cluster.live.peek("v1", "Node")) is None:
        yield note(Id.NOT_CHECKED, "slipway_nodes", "The account may not list nodes.", "Check their capacity yourself.")
        return
    fitting = {group.name: [node for node in nodes if placement.room(node)] for group, placement in placed}
    short = [found for group, placement in placed if group in changing for found in _alone(group, placement, nodes)]
    yield from short or _together([group for group, placement in placed if placement.alone], fitting)
    for group, placement in placed:
        if group in changing and fitting[group.name]:
            yield from _shared_gpus(group, placement, fitting[group.name])
            yield from _cgroups(cluster, fitting[group.name][0]["metadata"]["name"])


def _alone(group: Workers, placement: Placement, nodes: Sequence[Object]) -> Iterator[Finding]:
    if (room := sum(map(placement.room, nodes))) < group.count:
        obstacles = Counter(filter(None, map(placement.obstacle, nodes)))
        why = "".join(f"; {count} {obstacle}" for obstacle, count in obstacles.items())
        each = ", one a node" if placement.alone else ""
        reason = f"Group {group.name} has {group.count} workers{each}, with room for {room} ({len(nodes)} nodes{why})."
        fix = "Add nodes, or lower count or the resources, or add the tolerations."
        yield hazard(Id.NODE_CAPACITY, f"{group.path}.count", reason, fix, subject=group.name)


def _together(groups: Sequence[Workers], fitting: dict[str, list[Object]]) -> Iterator[Finding]:
    workers = sum(group.count for group in groups)
    room = len({node["metadata"]["name"] for group in groups for node in fitting[group.name]})
    if room < workers:
        reason = f"The {workers} workers of all groups need a node each, and {room} nodes suit them."
        yield hazard(Id.NODE_CAPACITY, "slipway_nodes", reason, "Add nodes, or lower the counts.")


def _shared_gpus(group: Workers, placement: Placement, nodes: Sequence[Object]) -> Iterator[Finding]:
    """Warns of a host's other GPUs. ConstrainDevices denies a job only devices that are among its node's GRES."""
    for resource in (name for name in placement.requests if "/" in name and group.gpus):
        most = max(amount(dig(node, "status", "allocatable", resource, default=0)) for node in nodes)
        if "gpu" in resource and most > group.gpus:
            reason = f"Its workers take {group.gpus} of a host's {most} GPUs, and jobs may open the others too."
            fix = "Take whole hosts, or run nothing else on their GPUs."
            yield warning(Id.GPUS_NOT_CONFINED, f"{group.path}.gpus", reason, fix)


def _cgroups(cluster: Cluster, node: str) -> Iterator[Finding]:
    """A hazard if this node of a group runs cgroup v1. A kubelet tells that in its metrics, from 1.31 on."""
    if cluster.desired.needs.cgroup_v2:
        with suppress(ApiError):
            if re.search(r"^kubelet_cgroup_version 1$", cluster.clients.kube.kubelet_metrics(node), re.MULTILINE):
                reason = f"Node {node} runs cgroup v1, and slurmd needs cgroup v2."
                fix = "Use nodes with cgroup v2, or set CgroupPlugin to disabled in slipway_cgroup_conf."
                yield hazard(Id.CGROUP_V1, "slipway_nodes", reason, fix)
