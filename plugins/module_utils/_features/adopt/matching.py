"""A platform's reading as a description that gives exactly the values that run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._cluster.description import with_secrets
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.reading import read_description
from ..._config.schema.containers import PREFIX
from ..._core.findings import Finding, Id, blockers, note
from ..._core.objects import Object
from ..._core.tree import merge
from ..._core.wording import listed
from ..._platforms import registry
from ..._platforms.base.adoption import ReadBack, TargetValues
from ..._platforms.base.interface import Live
from .values_diff import DifferenceKind, differences

# Without these the description would be of another cluster, so a fault in one is reported, and the setting stays.
_ESSENTIAL = re.compile(
    r"(platform|version|name|namespace|release|delivery|argocd|charts|keys|adopted|overrides)\b|operator\.version"
    r"|slurm_conf\.ClusterName|database\.(backend|host|port|name|user|password)"
)
_SHOWN = 8


def check_variables(variables: Mapping[str, Any]) -> tuple[Description, list[Finding]]:
    description, unreadable = read_description(variables)
    description = registry.completed(description)
    return description, registry.check(description, unreadable)


def without_defaults(variables: Mapping[str, Any]) -> Object:
    """The variables that are not defaults, in the reference's order and spelling."""
    short: Object = json.loads(json.dumps(DESCRIPTION.dump(read_description(variables)[0])))
    return short


def match_values(reading: ReadBack, known: Mapping[str, Any], live: Live) -> tuple[Object, list[Finding]]:
    """The variables that give the running values. `known` are those that no value shows, such as the name."""
    variables: Object = json.loads(json.dumps(merge(reading.variables, known)))
    overrides = variables.pop("overrides", {})
    while _drop_refused(variables):
        pass
    variables["overrides"] = overrides
    shadows: list[str] = []
    findings = list(reading.findings)
    for goal in reading.goals:
        shadows += _add_differences(variables, goal, live)
        findings += _drop_ignored(variables)  # At once, since a later goal may depend on the overrides.
    if keys := registry.refused_slurm_keys(check_variables(variables)[0]):
        _section(variables, ["adopted"])["slurm_keys"] = keys
        reason = f"The cluster has Slurm settings that would be refused in a new one: {listed(keys, _SHOWN)}."
        findings.append(note(Id.SLURM_KEYS_KEPT, f"{PREFIX}adopted.slurm_keys", reason, "None, if its daemons run."))
    if which := listed(shadows, _SHOWN):
        reason = f"These overrides replace what settings give, since no setting can say all that they do: {which}."
        fix = "Make later changes to them there."
        findings.append(note(Id.OVERRIDES_HIDE_SETTINGS, f"{PREFIX}overrides", reason, fix))
    return variables, findings


def _keys(path: str) -> list[str | int]:
    steps = re.findall(r"\[([0-9]+)\]|([^.\[]+)", path.removeprefix(PREFIX))
    return [int(index) if index else key for index, key in steps]


def _remove(tree: Any, keys: Sequence[Any]) -> bool:
    """Remove what the keys lead to, or else the deepest thing on the way to it."""
    key, *rest = keys
    if (isinstance(tree, dict) and tree.get(key) is not None) or (isinstance(tree, list) and key in range(len(tree))):
        if not rest or not _remove(tree[key], rest):
            del tree[key]
        return True
    return False


def _drop_refused(variables: Object) -> bool:
    """Drop one setting that cannot be read or is not supported. What it said then goes to the overrides."""
    for finding in blockers(check_variables(variables)[1]):
        essential = _ESSENTIAL.match(finding.path.removeprefix(PREFIX))
        if not finding.allow_keys and not essential and _remove(variables, _keys(finding.path)):
            return True
    return False


def _drop_ignored(variables: Object) -> Iterator[Finding]:
    """Drops the overrides that the chart is known not to read. They have no effect, and would be refused."""
    description = check_variables(variables)[0]
    for *parents, last in list(registry.PLATFORMS[description.platform].unread_overrides(description)):
        del _section(variables, ["overrides", *parents])[last]
        path = ".".join((f"{PREFIX}overrides", *parents, last))
        reason = "The chart does not read this key, so it was dropped."
        yield note(Id.VALUE_IGNORED, path, reason, "If it was meant to take effect, set it properly.")


def _section(tree: Any, keys: Sequence[str | int]) -> Any:
    for key in keys:
        tree = tree.setdefault(key, {})
    return tree


def _add_differences(variables: Object, goal: TargetValues, live: Live) -> list[str]:
    """Add what separates the description from the goal. Returns the overrides that hide a setting."""
    section = ("adopted", "operator_values" if goal.operator else "values")
    overrides: tuple[str, ...] = ("operator", "overrides") if goal.operator else ("overrides",)
    places = {DifferenceKind.LEFT_OUT: (*section, "left_out"), DifferenceKind.INSTEAD: (*section, "instead")}
    # As create will have it: a stamp may depend on what a Secret holds.
    description, _ = with_secrets(check_variables(variables)[0], live, lambda secret: None)
    found = list(differences(goal.written(description), goal))
    for each in found:
        *parents, last = (*places.get(each.kind, overrides), *each.path)
        _section(variables, parents)[last] = each.value
    return [PREFIX + ".".join((*overrides, *each.path)) for each in found if each.kind is DifferenceKind.SHADOW]
