"""Values that the chart takes without complaint and then ignores or garbles. Only overrides can bring them in."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._config.description.cluster import Description
from ..._config.schema.core import kind_of, unknown_key
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object
from ..._core.tree import dig, leaves
from ..base import sssd
from ..base.overrides import ROOT, bad_override, bad_quantity
from . import credentials, operator, slurm_conf
from .chart_keys import ANY, Shape, chart_keys
from .values import enabled, overridden

_FIXED = {
    ("fullnameOverride",): "slipway_name",
    ("namespaceOverride",): "slipway_namespace",
    ("clusterName",): "slipway_slurm_conf.ClusterName",
    ("slurmKey", "create"): "slipway_keys",
    ("slurmKey", "secretRef"): "slipway_keys.slurm_secret",
    ("jwtKey", "create"): "slipway_keys",
    ("jwtKey", "secretRef"): "slipway_keys.jwt_secret",
    ("sssd",): "slipway_identity",
    ("accounting", "enabled"): "slipway_database.backend",
    ("accounting", "external"): "slipway_database.backend",
    ("accounting", "storageConfig"): "slipway_database",
    ("controller", "external"): "a cluster with a controller of its own",
    ("controller", "persistence", "enabled"): "slipway_storage.state",
}


def check(description: Description) -> Iterator[Finding]:
    misshapen = list(_shape(description.overrides, chart_keys(description.version), ()))
    yield from misshapen
    yield from _leaves(description.overrides)
    yield from _set_but_left_out(description)
    if description.operator.overrides:
        yield from operator.overridden(description).check()
    if description.overrides and not misshapen:
        merged = overridden(description)
        values = merged.values
        yield from merged.check(defaults=[key for key in description.overrides if key.endswith("Defaults")])
        yield from _conf(values)
        yield from _sets(description, values)
        yield from _partitions(values)


def _set_but_left_out(description: Description) -> Iterator[Finding]:
    """Findings for a setting that asks for our default, which is the very value that an adopted cluster leaves out."""
    differences = description.adopted.values
    conf = description.slurm_conf
    asked: list[tuple[str, str | None, tuple[str, ...]]]
    asked = [(f"slipway_slurm_conf.{key}", value, ("controller", "extraConfMap", key)) for key, value in conf.items()]
    for index, group in enumerate(description.nodes):
        for name, value in (("cpu", group.cpu), ("memory", group.memory)):
            resources = ("nodesets", group.name, "slurmd", "resources")
            limit = (*resources, "limits", name)
            if dig(differences.left_out, *limit) == value and not dig(differences.instead, *limit):
                asked.append((f"slipway_nodes[{index}].{name}", value, (*resources, "requests", name)))
    for path, value, keys in asked:
        if value and dig(differences.left_out, *keys) == value and dig(differences.instead, *keys) is None:
            reason = f"The cluster was adopted without this value, so slipway_adopted leaves out {'.'.join(keys)}."
            yield blocker(Id.CONFLICTING_SETTINGS, path, reason, "Remove it from left_out, or remove this setting.")


def _shape(value: Any, shape: Shape, path: tuple[str, ...]) -> Iterator[Finding]:
    if not isinstance(shape, Mapping):
        if shape is not object and value is not None and type(value) is not shape:
            wanted = kind_of(shape())
            yield bad_override(path, f"This is {kind_of(value)}, where the chart needs {wanted}.", f"Give {wanted}.")
    elif not isinstance(value, Mapping):
        reason = f"This is {kind_of(value)}, which would replace the chart's whole section."
        yield bad_override(path, reason, "Remove it, or give the keys to change.")
    else:
        for key, child in value.items():
            if key in shape or ANY in shape:
                yield from _shape(child, shape[key] if key in shape else shape[ANY], (*path, key))
            else:
                yield unknown_key(".".join((ROOT, *path, key)), key, shape)


def _leaves(overrides: Mapping[str, Any]) -> Iterator[Finding]:
    for path, value in leaves(overrides):
        if setting := next((use for fixed, use in _FIXED.items() if path[: len(fixed)] == fixed), None):
            yield bad_override(path, "The guards for keys and records depend on this value.", f"Use {setting} instead.")
        elif path[-2:-1] in (("requests",), ("limits",)) and "resources" in path:
            yield from filter(None, [bad_quantity(path, value)])
        elif path[1:2] in (("extraConf",), ("extraConfMap",)) and _guarded(path[2:], value):
            yield bad_override(path, slurm_conf.CUT_OFF, "Use slipway_database, or slipway_slurm_conf.ClusterName.")
        elif path[-2:-1] in (("extraConfMap",), ("configMap",)) and ";" in str(value):
            yield bad_override(path, "The chart splits a value at a semicolon.", "Remove the semicolon.")


def _guarded(key: tuple[str, ...], value: object) -> bool:
    """Whether a Slurm setting is one that the guards depend on. `key` is empty for a text of whole lines."""
    keys = (*key, *re.findall(r"^\s*(\w+)\s*=", str(value), re.MULTILINE))
    return any(each.lower() in (*slurm_conf.OPERATORS_OWN, "clustername", "storagepass") for each in keys)


def _conf(values: Object) -> Iterator[Finding]:
    sections = [
        *(((name,), values[name], "extraConf") for name in ("controller", "accounting")),
        *((("nodesets", key), entry, "extraConf") for key, entry in enabled(values, "nodesets").items()),
        *((("partitions", key), entry, "config") for key, entry in enabled(values, "partitions").items()),
    ]
    for path, section, key in sections:
        text, entries = section.get(key), section.get(f"{key}Map")
        if text and entries:
            reason = f"The chart would use this alone, and drop {', '.join(entries)}."
            yield bad_override((*path, key), reason, f"Put the keys in {key}Map.")
        words = text or " ".join(f"{name}={value}" for name, value in (entries or {}).items() if value)
        if path[0] == "nodesets" and words and not all("=" in word for word in words.split(" ")):
            yield bad_override((*path, key), "A word with no '=' stops the operator.", "Write only Key=value words.")


def _sets(description: Description, values: Object) -> Iterator[Finding]:
    containers = {"nodesets": ("slurmd", "logfile"), "loginsets": ("login", "initconf")}
    for section, needed in containers.items():
        for key, entry in dig(values, section, default={}).items():
            if not re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", key):
                reason = "The API server would refuse this name halfway through the release."
                yield bad_override((section, key), reason, "Use lower-case letters, digits and hyphens.")
            elif entry.get("enabled") is None:
                reason = "No group or login set of the description has this name, and it does not say 'enabled'."
                fix = "Correct the name, or describe it in slipway_nodes or slipway_login."
                yield bad_override((section, key), reason, fix)
            elif entry["enabled"] and not all(dig(entry, name, "image", "tag") for name in needed):
                reason = "It would not get the description's images, and in chart 1.1 none at all."
                yield bad_override((section, key), reason, f"Give the images of {' and '.join(needed)}.")
    for key, entry in enabled(values, "nodesets").items():
        mounts = [dig(mount, "mountPath") for mount in dig(entry, "slurmd", "volumeMounts", default=[])]
        if dig(entry, "ssh", "enabled") and credentials.ldap_ca(description) and sssd.CA_FOLDER not in mounts:
            reason = "SSSD would run on these workers without the directory's CA."
            fix = "Set ssh on the group in slipway_nodes, and keep its mounts."
            yield bad_override(("nodesets", key, "ssh"), reason, fix)
        if entry.get("scalingMode") == "DaemonSet":
            reason = "The guards count a group's nodes, which a DaemonSet does not fix."
            yield bad_override(("nodesets", key, "scalingMode"), reason, "Give the group a count and a node_selector.")


def _partitions(values: Object) -> Iterator[Finding]:
    groups = ["ALL", *enabled(values, "nodesets")]
    for key, entry in dig(values, "partitions", default={}).items():
        if entry.get("enabled") is None:
            reason = "The chart drops a partition that does not say 'enabled: true'."
            yield bad_override(("partitions", key), reason, "Describe it in slipway_partitions.")
        elif entry["enabled"] and not all(name in groups for name in entry.get("nodesets") or [None]):
            reason = "The partition names no node group, or one that is unknown or turned off."
            yield bad_override(("partitions", key, "nodesets"), reason, f"Choose from: {', '.join(groups)}.")
