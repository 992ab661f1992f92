"""Keeps the drains that others have set, which a node loses with its pod.

While a roll lasts they are in the key `drains.json` of the ConfigMap `NAME-slipway-drains`:
`{"format": 1, "nodes": {NODE: {"pod": UID, "reason": TEXT}}}`.
"""

from collections.abc import Collection

from ..context import Cluster
from ..stored import StoredDocument
from .drain_rules import Drain, drains_to_keep
from .workers import WorkerSnapshot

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
