"""Gives each unquoted value back as it was typed, or refuses it as ambiguous.

YAML reads OFF as false, 1:00:00 as 3600 and 0123 as 83. Which of the two was meant depends on the setting, and for
Slurm's settings on the key.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._core.quoting import HIDDEN, shown_key
from ..._core.unquoted import AMBIGUOUS, Unquoted, text_as_typed
from ..._slurm.conf import spelling as slurm
from ..accounts.types import Limits
from ..schema.containers import Conf, ListOf, MapOf, Raw, Section, child_path
from ..schema.core import Type, kind_of
from ..schema.scalars import Count, Duration, Flag, Password, Quantity, Release, Series, Text
from .cluster import DESCRIPTION

_CUT_SHORT = "An entry here has no ':', so a comma has cut a value short, or a space is missing."


class _Ambiguous(Exception):
    """The value may not be what was typed."""


def description_as_typed(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The plain variables. AMBIGUOUS lists the path and the reason for each one that is to be refused."""
    reader = _SpellingReader()
    own = reader.read(DESCRIPTION, {key: value for key, value in variables.items() if key != "defaults"}, "", "")
    if "defaults" in variables:
        own["defaults"] = reader.read(DESCRIPTION, variables["defaults"], "slipway_defaults", "")
    return {**own, AMBIGUOUS: reader.refused}


@dataclass
class _SpellingReader:
    refused: list[list[str]] = field(default_factory=list)

    def read(self, kind: Type | None, value: Any, path: str, key: str) -> Any:
        """The value as typed, or with no `kind` as YAML read it. `key` is the nearest one above it."""
        if isinstance(value, list):
            item = kind.item if isinstance(kind, ListOf) else kind
            return [self.read(item, each, f"{path}[{index}]", key) for index, each in enumerate(value)]
        if isinstance(value, Mapping):
            return self._entries(kind, value, path)
        try:
            return _scalar(kind, value, key)
        except _Ambiguous:
            self.refused.append([path, _reason(value)])
            return value.value if isinstance(value, Unquoted) else value

    def _entries(self, kind: Type | None, entries: Mapping[Any, Any], path: str) -> dict[Any, Any]:
        plain = {}
        for given, value in entries.items():
            key = text_as_typed(given)
            if isinstance(value, Unquoted) and value.value is None:
                self.refused.append([child_path(path, HIDDEN), _CUT_SHORT])  # The key may be the end of a password.
            else:
                plain[key] = self.read(_inner(kind, key), value, child_path(path, shown_key(key)), str(key))
        return plain


def _inner(kind: Type | None, key: Any) -> Type | None:
    if isinstance(kind, Section):
        # adopt wrote that section, with the very values that run.
        adopted = kind is DESCRIPTION and key == "adopted"
        return kind.settings[key].type if key in kind.settings and not adopted else None
    if isinstance(kind, MapOf):
        return kind.value
    return kind if isinstance(kind, Conf | Raw | Limits) else None


def _reason(value: Any) -> str:
    if not isinstance(value, Unquoted):
        return "Helm's YAML has a boolean here, and Ansible's has text, which a chart takes for true."
    if isinstance(value.value, str):
        return "A variable in this is unquoted, and YAML read it as a number that is spelt differently."
    return f"YAML read this as {kind_of(value.value)}, which may not be what was typed."


def _scalar(kind: Type | None, given: Any, key: str) -> Any:
    if not isinstance(given, Unquoted):
        if isinstance(kind, Raw) and key == "enabled" and given in ("n", "N"):
            raise _Ambiguous
        return given
    if isinstance(kind, ListOf):
        return _scalar(kind.item, given, key)
    if isinstance(kind, Section) and kind.shorthand:
        return _scalar(kind.settings[kind.shorthand].type, given, key)
    if kind is None or isinstance(kind, Section | MapOf | Flag | Password | Release):
        return given.value
    if isinstance(given.value, str):
        raise _Ambiguous
    if not isinstance(given.value, int | float):  # A date.
        return given.typed or given.value
    if isinstance(kind, Conf):
        return _slurm_value(given, key)
    if isinstance(kind, Raw):
        return _chart_value(given, key)
    if isinstance(kind, Duration) or (isinstance(kind, Limits) and "wall" in key.lower()):
        return given.typed or given.value
    return _number(given) if _takes_numbers(kind) else _text(given)


def _takes_numbers(kind: Type) -> bool:
    return isinstance(kind, Count | Quantity | Series | Limits) or (
        isinstance(kind, Text) and not re.fullmatch(kind.pattern, "a")
    )


def _text(given: Unquoted) -> str:
    if given.typed is None:
        raise _Ambiguous
    return given.typed


def _number(given: Unquoted) -> Any:
    """A number setting's value. 1.50 and 1.5 are one number, and the setting's type refuses a boolean."""
    if not given.is_plain and (type(given.value) is int or any(":" in each for each in given.spellings)):
        raise _Ambiguous
    return given.value


def _slurm_value(given: Unquoted, key: str) -> Any:
    if isinstance(given.value, bool):
        typed_yes_or_no = (given.typed or "").lower() in ("yes", "no") and not slurm.is_known(key)
        return given.value if slurm.takes_yes_or_no(key) or typed_yes_or_no else _text(given)
    if not given.spellings:
        return given.value  # Conf judges it by its key.
    return str(_number(given)) if slurm.takes_number(key) else _text(given)


def _chart_value(given: Unquoted, key: str) -> Any:
    """A raw chart value, which stays what it is or is refused, as the chart's own types are unknown."""
    value, words = given.value, {each.lower() for each in given.spellings}
    is_slurm_key = key[:1].isupper() and slurm.is_known(key)
    if isinstance(value, bool):
        if is_slurm_key:
            unambiguous = slurm.takes_true_or_false(key) or (bool(words) and given.is_plain)
        else:  # A variable of a container's environment is text.
            unambiguous = given.is_plain or key == "enabled" or (key != "value" and words.isdisjoint(("on", "off")))
    elif isinstance(value, float) and key.lower().endswith(("tag", "version")):
        unambiguous = bool(words) and given.is_plain and not value.is_integer()
    elif is_slurm_key and not words:
        unambiguous = not slurm.may_be_misread(key, value)
    else:
        file_mode = key.lower().endswith("mode") and all(re.fullmatch("0[0-7]{3,4}", each) for each in words)
        unambiguous = given.is_plain or file_mode or (key == "cpu" and isinstance(value, float))
    if not unambiguous:
        raise _Ambiguous
    return value
