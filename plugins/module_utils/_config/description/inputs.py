"""The playbooks' own inputs: `slipway_*` variables that steer a run and describe no cluster."""

from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from ..._core.findings import Finding, Id, blocker
from ..schema.containers import PREFIX
from ..schema.core import unknown_key
from .cluster import DESCRIPTION

INPUTS = (
    *("hosts", "ship_modules", "confirm", "migrate_action", "restore_from", "purge", "rotate", "fail_on_drift"),
    *("drain_nodes", "drain_groups", "drain_reason", "drain_wait"),
    *("adopt_values", "adopt_plugin_fields", "adopt_overwrite"),
    *("values_src", "values_target", "values_release", "values_namespace", "values_login_groups"),
    *("values_keep_behaviour", "values_chart", "values_major", "values_key"),
)
RESULTS = ("files", "adopt_result", "values_result")
"""What playbooks register, or hand on to a workflow's later jobs."""
FROM_INVENTORY = ("discovered", "unreachable")
"""What the inventory plugin says about a host."""
_TYPED = (*DESCRIPTION.settings, *INPUTS, "defaults", "also_allow")


def unknown_variable(key: str) -> Finding:
    """The finding for an unknown `slipway_KEY`, with the nearest setting or input."""
    return unknown_key(f"{PREFIX}{key}", key, _TYPED, prefix=PREFIX)


def unknown_variables(names: Iterable[str]) -> Iterator[Finding]:
    keys = (name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX))
    return (unknown_variable(key) for key in keys if key not in (*_TYPED, *RESULTS, *FROM_INVENTORY, "plans"))


def misprefixed(names: Collection[str], unprefixed: Collection[str] = ()) -> Iterator[Finding]:
    """Variables such as `slipwy_purge`, and those of the `unprefixed` inputs that are given only without the prefix."""
    for name in names:
        start, _, key = name.lower().replace("-", "_").partition("_")
        if name in unprefixed:
            key = name
        elif name.startswith(PREFIX) or key not in _TYPED or SequenceMatcher(None, f"{start}_", PREFIX).ratio() < 0.85:
            continue
        if f"{PREFIX}{key}" not in names:
            yield blocker(Id.UNKNOWN_KEY, name, "No playbook reads this variable.", f"Write '{PREFIX}{key}'.")
