"""The reasons for which this collection drains a node, and whose drain a drain is."""

from datetime import datetime
from enum import Enum, auto

from ..._slurm.state import Node

PREFIX = "slipway: "
SCALE_IN = f"{PREFIX}scale-in"
REFRESH = f"{PREFIX}new resources"
DESTROY = f"{PREFIX}destroy"
DRAIN = f"{PREFIX}drain"
MIGRATE = f"{DRAIN}: migration"
"""The resume playbook lifts it too, which matters after a restore of the backup from a migration."""
UPGRADE = f"{PREFIX}upgrade since "
"""The time that follows lets a later run know how long the node has drained."""


class DrainOwner(Enum):
    """Who drained a node, and so who may resume it."""

    ADMIN = auto()
    DRAIN_PLAYBOOK = auto()
    MIGRATION = auto()
    UPGRADE = auto()
    RUN = auto()
    """A scale-in, a change of resources or a destroy. It has no purpose once the cluster is as described."""
    OPERATOR = auto()
    SLURM = auto()
    """The node has registered with less than its record says."""


BY_ADMINS = frozenset({DrainOwner.ADMIN, DrainOwner.DRAIN_PLAYBOOK})
"""The drains that a person asked for. They outlast every operation."""

LASTING = BY_ADMINS | {DrainOwner.MIGRATION}
"""The drains that outlast the node's pod."""


def drain_owner(node: Node | None, operator_prefix: str) -> DrainOwner | None:
    """Whose drain the node has, or None if it has none. A reason that somebody has edited makes the drain theirs."""
    if not node or not node.drained:
        return None
    if node.reason in (SCALE_IN, REFRESH, DESTROY):
        return DrainOwner.RUN
    if node.reason == MIGRATE:
        return DrainOwner.MIGRATION
    if node.reason == DRAIN or node.reason.startswith(f"{DRAIN}: "):
        return DrainOwner.DRAIN_PLAYBOOK
    if drained_for_upgrade_at(node):
        return DrainOwner.UPGRADE
    if node.reason.startswith(operator_prefix):
        return DrainOwner.OPERATOR
    return DrainOwner.SLURM if node.invalid else DrainOwner.ADMIN


def upgrade_reason(now: datetime) -> str:
    return f"{UPGRADE}{now:%Y-%m-%dT%H:%M:%SZ}"


def drained_for_upgrade_at(node: Node | None) -> datetime | None:
    """When an upgrade drained the node, if one did."""
    if not node or not node.drained or not node.reason.startswith(UPGRADE):
        return None
    try:
        return datetime.strptime(node.reason.removeprefix(UPGRADE), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return None
