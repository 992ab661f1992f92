"""What separates the values that a description gives from those that a cluster runs with."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from ..._core.named_lists import layer_for
from ..._platforms.base.adoption import TargetValues

KeyPath = tuple[str, ...]
_ABSENT: Any = object()
_FLAGS = {"yes": "true", "no": "false"}


class DifferenceKind(Enum):
    LEFT_OUT = auto()
    INSTEAD = auto()
    OVERRIDE = auto()
    SHADOW = auto()
    """An override that hides a value of the description's, so that changing the setting will have no effect."""


class Difference(NamedTuple):
    kind: DifferenceKind
    path: KeyPath
    value: Any


def differences(ours: Mapping[str, Any], goal: TargetValues) -> Iterator[Difference]:
    return _maps(goal, (), ours, goal.running, goal.defaults)


def _maps(
    goal: TargetValues, path: KeyPath, ours: Mapping[str, Any], theirs: Any, default: Any
) -> Iterator[Difference]:
    theirs, default = (each if isinstance(each, Mapping) else {} for each in (theirs, default))
    for key in {**ours, **theirs}:
        if not _within((*path, key), goal.own):
            yield from _at(goal, (*path, key), *(side.get(key, _ABSENT) for side in (ours, theirs, default)))


def _at(goal: TargetValues, path: KeyPath, ours: Any, theirs: Any, default: Any) -> Iterator[Difference]:
    if ours and isinstance(ours, Mapping):
        yield from _maps(goal, path, ours, theirs, default)
        # Nulls and lists replace the section. An empty one counts only in values that must match to the letter.
        if goal.operator and theirs == {}:
            yield Difference(DifferenceKind.OVERRIDE, path, theirs)
        elif theirs is not _ABSENT and not isinstance(theirs, Mapping) and not _same(theirs, default):
            yield Difference(DifferenceKind.SHADOW, path, theirs)
    elif theirs and isinstance(theirs, Mapping):
        if ours is not _ABSENT:
            yield Difference(DifferenceKind.LEFT_OUT, path, ours)
        yield from _maps(goal, path, {}, theirs, default)
    elif _same(ours, default if theirs is _ABSENT else theirs):
        return
    elif ours is _ABSENT:
        if not _same(theirs, default) and not (theirs == {} and isinstance(default, Mapping)):
            yield Difference(DifferenceKind.OVERRIDE, path, theirs)
    elif theirs is _ABSENT or _same(theirs, default):
        yield Difference(DifferenceKind.LEFT_OUT, path, ours)
    elif _within(path, goal.respelt) or set(_words(theirs)) <= set(_words(ours)):
        # The description says all that they do, so it may replace their spelling as soon as it changes.
        yield Difference(DifferenceKind.LEFT_OUT, path, ours)
        yield Difference(DifferenceKind.INSTEAD, path, theirs)
    elif isinstance(ours, list) and isinstance(theirs, list):
        layer = layer_for(ours, theirs, path[-1])
        only_adds = layer != theirs and all(each in theirs for each in (*ours, *layer))
        yield Difference(DifferenceKind.OVERRIDE if only_adds else DifferenceKind.SHADOW, path, layer)
    else:
        yield Difference(DifferenceKind.SHADOW, path, theirs)


def _within(path: KeyPath, patterns: Sequence[str]) -> bool:
    split = (each for pattern in patterns if len(each := pattern.split(".")) <= len(path))
    return any(all(wanted in ("*", key) for wanted, key in zip(each, path, strict=False)) for each in split)


def _same(left: Any, right: Any) -> bool:
    """Whether Helm would see the same value: true is not 1."""
    if left is _ABSENT or right is _ABSENT:
        return left is right
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def _words(value: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """What a value says, whatever its order, spacing, quotes and comments."""
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from _words(child, (*keys, key))
    elif isinstance(value, list | tuple):
        for child in value:
            yield from _words(child, keys)
    elif value is not None:
        text = re.sub(r"(?m)^\s*#.*", "", str(value).lower())
        yield from ((keys, _FLAGS.get(word, word)) for word in re.findall(r"[^\s,]+", text))
