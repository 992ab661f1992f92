"""The hosts that a destructive playbook may act on, so that a forgotten `--limit` harms nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .findings import Finding, blocker

CONFIRM_OPTION: dict[str, dict[str, Any]] = {"confirm": {"type": "list", "elements": "str", "default": []}}


def unconfirmed(operation: str, host: str, confirm: Iterable[str]) -> list[Finding]:
    """`host` is the inventory's name for the cluster, or with no inventory its own. No pattern stands for it."""
    if host in (name.strip() for name in confirm):
        return []
    reason = f"{operation} acts only on the hosts that slipway_confirm names, and {host} is not among them."
    fix = f"Add -e slipway_confirm={host} if you mean this cluster, or leave it out with --limit."
    return [blocker("not-confirmed", "slipway_confirm", reason, fix)]
