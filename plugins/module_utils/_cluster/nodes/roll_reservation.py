"""Keeps jobs off the nodes that a roll must not open: by the reservation, and by putting lost drains back."""

from collections.abc import Iterator, Set

from ..._core.findings import Finding, Id, warning
from ..._core.wording import listed_as
from ..context import Cluster
from . import reasons, reservation
from .saved_drains import SavedDrains, at_risk
from .workers import WorkerSnapshot


class RollReservation:
    """The reservation of a roll, and the drains that it protects. Use it under the cluster's Lease."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.drains = SavedDrains(cluster)
        self._reserved: Set[str] | None = None

    @property
    def reserved(self) -> Set[str]:
        """The reservation's nodes, as last read or written."""
        return self._reserved or frozenset()

    def read(self) -> Set[str]:
        self._reserved = reservation.reserved(self._cluster.slurm)
        return self.reserved

    def forget_stale_drains(self) -> None:
        """Forgets the saved drains of nodes that are not reserved, as those are from a run that has been undone."""
        if self.drains.noted:
            self.drains.forget(but=self.read())

    def reserve(self, snapshot: WorkerSnapshot, nodes: Set[str]) -> None:
        """Reserves these nodes and those whose drain may yet be lost, and opens the others. Call `read` first.

        A node opens only once it has a ready pod: a slurmd that was ending may have left it idle in Slurm's eyes.
        """
        noted = self.drains.noted
        unready = snapshot.absent | {each.name for each in snapshot.workers if each.terminating or not each.ready}
        not_yet = at_risk(noted, snapshot.workers) | (unready & {*self.reserved, *noted})
        wanted = {*nodes, *not_yet} & snapshot.nodes.keys()
        gone = [node for name in self.reserved - wanted - snapshot.pods.keys() if (node := snapshot.nodes.get(name))]
        self._cluster.slurm.drain((node.name for node in gone if not node.drained), reasons.SCALE_IN)
        self._write(wanted)

    def add(self, nodes: Set[str]) -> None:
        """Reserves more nodes in a single command, without reading anything."""
        self._write(self.reserved | nodes)

    def _write(self, nodes: Set[str]) -> None:
        reservation.reserve(self._cluster.slurm, nodes, self._reserved)
        self._reserved = nodes or None

    def findings(self, playbook: str) -> Iterator[Finding]:
        """The warning of a run that ends with nodes still reserved."""
        if self.reserved:
            nodes = listed_as(sorted(self.reserved), "node")
            reason = f"The reservation {reservation.NAME} keeps new jobs off {nodes} still."
            fix = f"Run the {playbook} playbook again, which opens each node once its pod has been replaced."
            yield warning(Id.NODES_RESERVED, "slipway_nodes", reason, fix)
