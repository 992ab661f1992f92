"""Partitions go from slurm.conf strings under `compute` to objects at the top level."""

from __future__ import annotations

import re
from typing import Any

from ....._core.findings import Id
from ..draft import Draft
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


def convert_partitions(draft: Draft) -> None:
    base = _read(draft, _BASE)
    defaults = []
    for path in matches(draft.tree, "compute.partitions.*"):
        name = path[-1]
        if draft.get(path) is None and name == "all":
            draft.move(path, ("partitions", name), value={"enabled": False})
        elif draft.get(path) is None:
            draft.remove(path, "Null, so there is no such partition.")
            draft.warn(
                Id.PARTITION_EMPTY, path, "It is null or empty, so it defines no partition.", "Set it if users need it."
            )
        elif name == "auto":
            draft.refuse(
                Id.RESERVED_PARTITION, path, "SUNK 8.x reserves the partition name auto.", "Rename the partition."
            )
        else:
            partition = _partition(_over(base, _read(draft, path)))
            if draft.has(path):
                draft.move(path, ("partitions", name), value=partition)
                defaults += [f"compute.partitions.{name}"] if partition.get("default") else []
    if len(defaults) > 1:
        draft.block(
            Id.SETTINGS_DISAGREE,
            "compute.partitions",
            f"{' and '.join(defaults)} each claim to be the default partition.",
            "Leave Default=YES on one of them.",
        )
    _convert_generated(draft, base)


def _convert_generated(draft: Draft, base: Settings) -> None:
    """The base applied to every partition, so the ones that the operator generates get it too."""
    shared = {name: pair for name, pair in base.items() if name not in _NOT_FOR_AUTO}
    own = _read(draft, _AUTO)
    if refused := [own[name][0] for name in _NOT_FOR_AUTO if name in own]:
        draft.refuse(
            Id.AUTO_PARTITION_SETTING,
            _AUTO,
            f"SUNK 8.x refuses {' and '.join(refused)} for generated partitions.",
            "Define a partition with that setting in compute.partitions, and delete it here.",
        )
    elif own:
        draft.move(_AUTO, "partitions.auto.config", value=dict(_over(shared, own).values()))
    elif shared:
        draft.add("partitions.auto.config", dict(shared.values()), f"From {_BASE}.")
    draft.remove(_AUTO, "Empty.")
    if not draft.has("partitions.all"):
        if shared:
            draft.add("partitions.all", {"enabled": True, "config": dict(shared.values())}, f"From {_BASE}.")
        draft.note(
            Id.PARTITION_ALL,
            "partitions.all",
            "SUNK 8.x has a partition named all, of every node. It is the default unless another one is.",
            "If users must not reach every node through it, set partitions.all.enabled to false.",
        )
    if base:
        draft.spread(_BASE, *matches(draft.tree, "partitions.*.config"))
    draft.remove(_BASE, "Empty.")


def _over(base: Settings, own: Settings) -> Settings:
    return own | {name: pair for name, pair in base.items() if name not in own}


def _partition(settings: Settings) -> dict[str, Any]:
    partition: dict[str, Any] = {"enabled": True}
    if "default" in settings:
        partition["default"] = _TRUTH[settings["default"][1].lower()]
    if config := dict(pair for name, pair in settings.items() if name not in ("default", "partitionname")):
        partition["config"] = config
    return partition


def _read(draft: Draft, key: Key) -> Settings:
    try:
        settings = {name.lower(): (name, value) for name, value in _pairs(draft.get(key, ""))}
        if settings.get("default", ("", "no"))[1].lower() not in _TRUTH:
            raise Unconvertible(Id.INVALID_PARTITION, "Default is neither YES nor NO.", "Write Default=YES or NO.")
    except Unconvertible as problem:
        draft.refuse(problem.id, key, problem.reason, problem.fix)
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
            raise Unconvertible(
                Id.INVALID_PARTITION,
                f"It is not a series of Name=value settings, from character {position + 1} on.",
                "Write it as in slurm.conf, such as 'Nodes=cpu MaxTime=INFINITE'.",
            )
        pairs.append((pair[1], pair[2]))
        position = pair.end()
    return pairs
