"""The settings in Slurm's files, read from text as Slurm's own parser reads it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum


class Place(StrEnum):
    """A file, or a kind of line with keys of its own. The values are for messages."""

    SLURM = "slurm.conf"
    NODE = "a node's line"
    PARTITION = "a partition's line"
    NODE_SET = "a NodeSet line"
    DOWN_NODES = "a DownNodes line"
    POWER_ACTION = "a PowerAction line"
    SLURMDBD = "slurmdbd.conf"
    CGROUP = "cgroup.conf"
    GRES = "gres.conf"


LINES = {
    "nodename": Place.NODE,
    "partitionname": Place.PARTITION,
    "nodeset": Place.NODE_SET,
    "downnodes": Place.DOWN_NODES,
    "poweraction": Place.POWER_ACTION,
}
"""Keys of slurm.conf that take the rest of their line."""
INCLUDE = "Include FILE"
"""The key that stands for such a line. `Include=FILE` is none, and Slurm stops at it."""

_ONE_KEY_A_LINE = (Place.SLURM, Place.SLURMDBD, Place.CGROUP)
_PAIR = re.compile(r'\s*([A-Za-z0-9_.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?=\s|$)', re.ASCII)
_UNCOMMENTED = re.compile(r"(?:[^#\\]|\\.?)*")


@dataclass(frozen=True)
class ConfSetting:
    """One key as a daemon will read it. Text that is no `Key=value` has an empty key.

    `path` names where the user wrote it, and is empty for what the platform adds. `source` leads to it in the chart's
    values or the spec. `line` tells the lines of one place apart, such as partitions.
    """

    place: Place
    key: str = ""
    value: str = field(default="", repr=False)
    path: str = ""
    source: tuple[str, ...] = ()
    line: str = ""


@dataclass(frozen=True)
class Configuration:
    """All of a cluster's settings, in the order that they are read, and the Slurm releases that read them.

    `complete` is false where the platform adds settings that it has not published, and `exact` where its own are known
    only from its manual. `own_keys` are those of its own build of Slurm, and `fixed` the values that its pods and
    operator depend on, both by lower-case key. `slurmdbd_folders` are those that slurmdbd can write in, if known.
    """

    settings: Sequence[ConfSetting] = ()
    releases: frozenset[str] = frozenset()
    slurmdbd_releases: frozenset[str] = frozenset()
    complete: bool = True
    exact: bool = True
    own_keys: frozenset[str] = frozenset()
    fixed: Mapping[tuple[Place, str], str] = field(default_factory=dict)
    slurmdbd_folders: Sequence[str] | None = None
    has_gpus: bool = False

    def final(self, place: Place) -> dict[str, ConfSetting]:
        """The settings by lower-case key. The last of a repeated key wins."""
        return {each.key.lower(): each for each in self.settings if each.place is place}

    def values(self, place: Place) -> dict[str, str]:
        return {key: each.value for key, each in self.final(place).items()}


def parse(text: str, like: ConfSetting) -> Iterator[ConfSetting]:
    """The settings in a text, each with the place and origin of `like`."""
    for number, line in _lines(text):
        if found := re.match(r"include\s+([^\s=]\S*)", line, re.IGNORECASE):
            yield replace(like, key=INCLUDE, value=found[1])
            continue
        current, at = replace(like, line=f"line {number}") if like.place is Place.GRES else like, 0
        while pair := _PAIR.match(line, at):
            key, value, at = pair[1], pair[3] or pair[2], pair.end()
            yield replace(current, key=key, value=value)
            if current.place is Place.SLURM and key.lower() in LINES:
                current = replace(like, place=LINES[key.lower()], line=value)
            elif current.place in _ONE_KEY_A_LINE:
                break
        if rest := line[at:].strip():
            yield replace(current, key="", value=rest)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines with comments and escapes removed, and continued lines joined."""
    joined = ""
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        line = "".join(_UNCOMMENTED.findall(raw)[:1])
        stripped = line.rstrip()
        if (len(stripped) - len(stripped.rstrip("\\"))) % 2:
            joined += stripped[:-1]
        else:
            yield number, re.sub(r"\\(.)", r"\1", joined + line)
            joined = ""
