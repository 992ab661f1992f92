"""The upgrade operation."""

import hashlib
import json

from ..._cluster.context import Cluster, observe
from ..._cluster.journal import JournalEntry, unfinished
from ..._config.description.cluster import DESCRIPTION, Description
from ..._engine.operation import Operation, Start, Step
from . import path
from .planning import UpgradeState
from .steps import OPERATION, upgrade_steps


def upgrade(cluster: Cluster) -> Operation:
    """The upgrade to the described versions. It takes over from an unfinished one that had others."""
    unplanned = [cluster]

    def steps(start: Start) -> list[Step]:
        current = unplanned.pop() if unplanned else observe(cluster.clients, cluster.description)
        state = _state(current, start.unfinished)
        return upgrade_steps(current, state.earlier, resumed=state.resumed)

    return Operation(OPERATION, cluster.clients, cluster.description, steps, _goal(cluster.description), [OPERATION])


def needs_upgrade(cluster: Cluster) -> bool:
    """Whether a release or a Slurm image differs from the description, or an upgrade is unfinished. It is cheap."""
    return bool(cluster.installed) and _state(cluster, unfinished(cluster.clients, cluster.description)).needed


def irreversible(cluster: Cluster) -> list[str]:
    """What the upgrade does that cannot be undone, as sentences."""
    state = _state(cluster, unfinished(cluster.clients, cluster.description))
    return [each.reason for each in path.conversions(state.versions)]


def _state(cluster: Cluster, entry: JournalEntry | None) -> UpgradeState:
    if not entry or entry.operation != OPERATION:
        return UpgradeState(cluster)
    return UpgradeState(cluster, entry.done, entry.goal == _goal(cluster.description))


def _goal(description: Description) -> str:
    """The version and a digest of the images. Other images make another upgrade, from wherever this one has got to."""
    dumped = DESCRIPTION.dump(description)
    named = [dumped.get(key) for key in ("images", "nodes", "login", "overrides")]
    digest = hashlib.sha256(json.dumps([str(description.operator_version), *named], sort_keys=True).encode())
    return f"{description.version}, images {digest.hexdigest()[:8]}"
