"""Keeps the drains that others have set, which a node loses with its pod.

While a roll lasts they are in the key `drains.json` of the ConfigMap `NAME-slipway-drains`:
`{"format": 1, "nodes": {NODE: {"pod": UID, "reason": TEXT}}}`.
"""

from __future__ import annotations

import json
from collections.abc import Collection

from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Ref
from ..._core.tree import dig
from ..._platforms.base import owned
from ..context import Cluster
from . import reasons
from .drain_rules import Drain, kept
from .watch import Look

FORMAT = 1
_KEY = "drains.json"


class Drains:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._ref = Ref("v1", "ConfigMap", f"{cluster.description.name}-slipway-drains", cluster.description.namespace)
        self.noted = self._read()

    def _read(self) -> dict[str, Drain]:
        if not (text := dig(self._cluster.clients.kube.get(self._ref), "data", _KEY)):
            return {}
        try:
            saved = json.loads(text)
            if saved["format"] == FORMAT:
                return {name: Drain(**each) for name, each in saved["nodes"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        reason = f"It is not a list of drains in format {FORMAT}."
        fix = "Use the release of slipway.slurm that wrote it, or delete it and check the drains by hand."
        raise Failure(blocker(Id.JOURNAL_UNREADABLE, str(self._ref), reason, fix))

    def keep(self, look: Look, *, liftable: bool = True) -> bool:
        """Note the drains, and put back those that have been lost. Returns whether there were any of those."""
        passing = (self._cluster.platform.operator_drain_prefix, *reasons.PASSING)
        noted, lost = kept(self.noted, look.members, look.nodes, passing, liftable=liftable)
        self._write(noted)
        self._cluster.slurm.drain_each({name: noted[name].reason for name in lost})
        return bool(lost)

    def forget(self, but: Collection[str] = ()) -> None:
        self._write({name: drain for name, drain in self.noted.items() if name in but})

    def _write(self, noted: dict[str, Drain]) -> None:
        if noted == self.noted:
            return
        if noted:
            text = json.dumps({"format": FORMAT, "nodes": {name: vars(each) for name, each in noted.items()}})
            saved = owned.manifest(self._cluster.description, "v1", "ConfigMap", self._ref.name, data={_KEY: text})
            self._cluster.clients.kube.apply(saved, force=True)
        else:
            self._cluster.clients.kube.delete(self._ref)
        self.noted = noted
