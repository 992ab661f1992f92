"""Converts partitions from slurm.conf strings under `compute` to objects at the top level."""

import re
from typing import Any

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Key, matches
from .forms import text
from .rows import Unconvertible

_BASE = "compute.partitionBaseConfig"
_AUTO = "compute.autoPartition.config"
_NOT_FOR_AUTO = ("partitionname", "nodeset", "nodes", "default")
_PAIR = re.compile(r'\s*(\w+)\s*=\s*((?:"[^"]*"|\{\{[^{}]*\}\}|[^\s"#])++)\s*')
_COMMENT = re.compile(r"(?:^|\s)#.*", re.MULTILINE)
_TRUTH = {"yes": True, "true": True, "1": True, "up": True, "no": False, "false": False, "0": False, "down": False}

Settings = dict[str, tuple[str, str]]
"""Slurm ignores the case of a name: each lower-case name, with its own spelling and its value."""


def convert_partitions(editor: ValuesEditor) -> None:
    base = _read(editor, _BASE)
    defaults = []
    for path in matches(editor.tree, "compute.partitions.*"):
        name = path[-1]
        if editor.get(path) is None and name == "all":
            editor.move(path, ("partitions", name), value={"enabled": False})
        elif editor.get(path) is None:
            editor.remove(path, "Null, so there is no such partition.")
            reason = "It is null or empty, so it defines no partition."
            editor.warn(Id.PARTITION_EMPTY, path, reason, "Set it if users need it.")
        elif name == "auto":
            reason = "SUNK 8.x reserves the partition name auto."
            editor.refuse(Id.RESERVED_PARTITION, path, reason, "Rename the partition.")
        else:
            partition = _partition(_over(base, _read(editor, path)))
            if editor.has(path):
                editor.move(path, ("partitions", name), value=partition)
                defaults += [f"compute.partitions.{name}"] if partition.get("default") else []
    if len(defaults) > 1:
        reason = f"{' and '.join(defaults)} each claim to be the default partition."
        editor.block(Id.SETTINGS_DISAGREE, "compute.partitions", reason, "Leave Default=YES on one of them.")
    _convert_generated(editor, base)


def _convert_generated(editor: ValuesEditor, base: Settings) -> None:
    """Gives the base settings to the partitions that the operator generates, as 7.x did."""
    shared = {name: pair for name, pair in base.items() if name not in _NOT_FOR_AUTO}
    own = _read(editor, _AUTO)
    if refused := [own[name][0] for name in _NOT_FOR_AUTO if name in own]:
        reason = f"SUNK 8.x refuses {' and '.join(refused)} for generated partitions."
        fix = "Define a partition with that setting in compute.partitions, and delete it here."
        editor.refuse(Id.AUTO_PARTITION_SETTING, _AUTO, reason, fix)
    elif own:
        editor.move(_AUTO, "partitions.auto.config", value=dict(_over(shared, own).values()))
    elif shared:
        editor.add("partitions.auto.config", dict(shared.values()), f"From {_BASE}.")
    editor.remove(_AUTO, "Empty.")
    if not editor.has("partitions.all"):
        if shared:
            editor.add("partitions.all", {"enabled": True, "config": dict(shared.values())}, f"From {_BASE}.")
        reason = "SUNK 8.x has a partition named all, of every node. It is the default unless another one is."
        fix = "If users must not reach every node through it, set partitions.all.enabled to false."
        editor.note(Id.PARTITION_ALL, "partitions.all", reason, fix)
    if base:
        editor.spread(_BASE, *matches(editor.tree, "partitions.*.config"))
    editor.remove(_BASE, "Empty.")


def _over(base: Settings, own: Settings) -> Settings:
    return own | {name: pair for name, pair in base.items() if name not in own}


def _partition(settings: Settings) -> dict[str, Any]:
    partition: dict[str, Any] = {"enabled": True}
    if "default" in settings:
        partition["default"] = _TRUTH[settings["default"][1].lower()]
    if config := dict(pair for name, pair in settings.items() if name not in ("default", "partitionname")):
        partition["config"] = config
    return partition


def _read(editor: ValuesEditor, key: Key) -> Settings:
    try:
        settings = {name.lower(): (name, value) for name, value in _pairs(editor.get(key, ""))}
        if settings.get("default", ("", "no"))[1].lower() not in _TRUTH:
            raise Unconvertible(Id.INVALID_PARTITION, "Default is neither YES nor NO.", "Write Default=YES or NO.")
    except Unconvertible as error:
        editor.refuse(error.id, key, error.reason, error.fix)
        return {}
    return settings


def _pairs(config: Any) -> list[tuple[str, str]]:
    if isinstance(config, dict):
        return [(name, text(value, yes="YES", no="NO")) for name, value in config.items() if value is not None]
    line = " ".join(map(str, config)) if isinstance(config, list) else str(config)
    line = _COMMENT.sub("", line).replace("\\\n", " ").strip()
    pairs, position = [], 0
    while position < len(line):
        pair = _PAIR.match(line, position)
        if not pair:
            reason = f"It is not a series of Name=value settings, from character {position + 1} on."
            fix = "Write it as in slurm.conf, such as 'Nodes=cpu MaxTime=INFINITE'."
            raise Unconvertible(Id.INVALID_PARTITION, reason, fix)
        pairs.append((pair[1], pair[2]))
        position = pair.end()
    return pairs
