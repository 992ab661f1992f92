"""The hosts that a destructive playbook may act on, so that a forgotten `--limit` harms nothing."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._config.description.cluster import Description
from .._core.findings import Finding, Id, blocker

CONFIRM_OPTION: dict[str, dict[str, Any]] = {"confirm": {"type": "list", "elements": "str", "default": []}}


def confirmation(operation: str, description: Description, params: Mapping[str, Any]) -> list[Finding]:
    """`Operation.unconfirmed`, from the parameters of a module that has CONFIRM_OPTION."""
    return unconfirmed(operation, params["inventory_name"] or description.name, params["confirm"])


def unconfirmed(operation: str, host: str, confirm: Iterable[str]) -> list[Finding]:
    """A blocker unless `confirm` has the host's own name. No pattern stands for it."""
    if host in (name.strip() for name in confirm):
        return []
    reason = f"{operation} acts only on the hosts that slipway_confirm names, and {host} is not among them."
    fix = f"Add -e slipway_confirm={host} if you mean this cluster, or leave it out with --limit."
    return [blocker(Id.NOT_CONFIRMED, "slipway_confirm", reason, fix)]
