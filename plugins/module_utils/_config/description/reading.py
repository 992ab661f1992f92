"""Reads a host's variables into a typed description."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..._core.findings import Finding, Id, blocker
from ..._core.tree import merge
from ..._core.unquoted import AMBIGUOUS
from ..schema.containers import MAX_DEPTH, RAW, Given, is_unset, walk
from ..schema.scalars import QUOTE_IT, Credential
from .cluster import DESCRIPTION, Description
from .inputs import FROM_INVENTORY, unknown_variable


def read_description(variables: Mapping[str, Any], host: str = "") -> tuple[Description, list[Finding]]:
    """Read the `slipway_*` variables, keyed without the prefix. A wrong value gives a finding and its default."""
    findings: list[Finding] = []
    own = {key: value for key, value in variables.items() if key in DESCRIPTION.settings}
    # Also one that is empty: `-e slipway_drain_node=$UNSET` is still misspelt.
    known = (*own, "defaults", AMBIGUOUS, *FROM_INVENTORY)
    findings += [unknown_variable(key) for key in variables if key not in known]
    shared = variables.get("defaults")
    defaults = {} if is_unset(shared) else RAW.read(shared, "slipway_defaults", findings, {})
    description: Description = DESCRIPTION.parse(
        merge({"name": host}, _without_empty(defaults), _without_empty(own)), "", findings
    )
    refused = [blocker(Id.AMBIGUOUS_VALUE, path, reason, QUOTE_IT) for path, reason in variables.get(AMBIGUOUS) or ()]
    return description, _undescribed(variables, description, host) or [*refused, *outside(findings, refused)]


def _undescribed(variables: Mapping[str, Any], description: Description, host: str) -> list[Finding]:
    """The blocker for a host that the inventory plugin found and nothing describes: a run would miss its data."""
    if why := variables.get("unreachable"):
        fix = "Repair that context, or leave it out of the inventory plugin's contexts."
        return [blocker(Id.CONTEXT_UNREACHABLE, host, str(why), fix)]
    if variables.get("discovered") and not description.nodes and not description.adopted.version:
        reason = "The inventory plugin has found this cluster, and nothing describes it."
        fix = "Run the adopt playbook, and put its host_vars beside the inventory."
        return [blocker(Id.NOT_DESCRIBED, host, reason, fix)]
    return []


def with_defaults(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The variables over the fleet's, still unchecked."""
    shared = variables.get("defaults")
    return merge(_without_empty(shared) if isinstance(shared, Mapping) else {}, _without_empty(variables))


def _without_empty(section: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """The variables without empty sections, which would hide the fleet's. In overrides a null is for Helm."""
    return {
        key: _without_empty(value, depth + 1)
        if isinstance(value, Mapping) and key not in ("overrides", "left_out", "instead") and depth < MAX_DEPTH
        else value
        for key, value in section.items()
        if value is not None and (depth or value != "")
    }


def settings(description: Description) -> Iterator[Given]:
    return walk(DESCRIPTION, description)


def credentials(description: Description) -> Iterator[str]:
    return (given.value.value for given in settings(description) if isinstance(given.value, Credential))


def outside(findings: Iterable[Finding], broken: Iterable[Finding]) -> list[Finding]:
    """The findings that do not just follow from a value which could not be read, and has a placeholder."""
    paths = [finding.path for finding in broken]
    return [finding for finding in findings if not any(_within(finding.path, path) for path in paths)]


def _within(path: str, parent: str) -> bool:
    return path == parent or path.startswith((f"{parent}.", f"{parent}["))
