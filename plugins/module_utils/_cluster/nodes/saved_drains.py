"""Keeps the drains that others have set, which a node loses with its pod.

While a roll lasts they are in the key `drains.json` of the ConfigMap `NAME-slipway-drains`:
`{"format": 1, "nodes": {NODE: {"pod": UID, "reason": TEXT}}}`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..._slurm.state import Node
from ..context import Cluster
from ..stored import StoredDocument
from .reasons import LASTING, drain_owner
from .workers import WorkerPod, WorkerSnapshot


@dataclass(frozen=True)
class Drain:
    """A drain's reason, and the UID of the pod that its node had when it was last seen."""

    pod: str
    reason: str


SAVED_DRAINS = StoredDocument[dict[str, Drain]](
    "list of drains",
    "slipway-drains",
    "drains.json",
    lambda drains: {"nodes": {name: {"pod": each.pod, "reason": each.reason} for name, each in drains.items()}},
    lambda fields: {name: Drain(each["pod"], each["reason"]) for name, each in fields["nodes"].items()},
    "and check the drains by hand",
    kind="ConfigMap",
)


class SavedDrains:
    """The saved drains of one cluster, by node."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.noted = SAVED_DRAINS.read(cluster.description, cluster.clients.kube.get) or {}

    def keep(self, snapshot: WorkerSnapshot, *, liftable: bool = True) -> bool:
        """Saves the drains, puts back those that have been lost, and returns whether any had been."""
        prefix = self._cluster.platform.operator_drain_prefix
        noted, lost = drains_to_keep(self.noted, snapshot.workers, snapshot.nodes, prefix, liftable=liftable)
        self._write(noted)
        self._cluster.slurm.drain_each({name: noted[name].reason for name in lost})
        return bool(lost)

    def forget(self, but: Collection[str] = ()) -> None:
        self._write({name: drain for name, drain in self.noted.items() if name in but})

    def _write(self, noted: dict[str, Drain]) -> None:
        if noted == self.noted:
            return
        kube, description = self._cluster.clients.kube, self._cluster.description
        if noted:
            kube.apply(SAVED_DRAINS.manifest(description, noted), force=True)
        else:
            kube.delete(SAVED_DRAINS.ref(description))
        self.noted = noted


def drains_to_keep(
    saved: Mapping[str, Drain],
    workers: Sequence[WorkerPod],
    nodes: Mapping[str, Node],
    operator_prefix: str,
    *,
    liftable: bool = True,
) -> tuple[dict[str, Drain], list[str]]:
    """The drains to remember, and the nodes among them to drain again.

    A drain that went with the node's pod is lost, and one that went while the pod stayed was lifted.
    Unless `liftable`, a node that is undrained is taken for the operator's work, and not for an admin's.
    """
    drains = dict(saved)
    for worker in (each for each in workers if each.node and not each.terminating):
        node, before = nodes[worker.name], saved.get(worker.name)
        if before and before.pod != worker.uid:
            if worker.healthy and node.drained_as(before.reason):
                drains[worker.name] = Drain(worker.uid, before.reason)
        elif drain_owner(node, operator_prefix) in LASTING:
            drains[worker.name] = Drain(worker.uid, node.reason)
        elif liftable and not node.drained and worker.healthy:
            drains.pop(worker.name, None)
    lost = [
        name
        for name, drain in drains.items()
        if (now := nodes.get(name)) and not now.invalid and not now.drained_as(drain.reason)
    ]
    return drains, lost


def at_risk(saved: Mapping[str, Drain], workers: Sequence[WorkerPod]) -> set[str]:
    """The nodes whose saved drain is not in place, or whose pod is terminating or has yet to start."""
    return {
        each.name
        for each in workers
        if (drain := saved.get(each.name))
        if each.terminating or not (each.ready and each.node and each.node.drained_as(drain.reason))
    }
