"""Numbers and booleans together with the way in which they were typed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

AMBIGUOUS = "_ambiguous"
"""The key of a description under which the controller lists the values that may not be as they were typed."""
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(_[0-9]{3})+")


@dataclass(frozen=True)
class Unquoted:
    """A value that YAML did not read as text, with the ways in which it may have been typed: none if that is unknown.

    Text stands here only if a template has put such a value into it, and null only if its key has no colon.
    """

    value: Any
    spellings: frozenset[str] = frozenset()

    @property
    def typed(self) -> str | None:
        return next(iter(self.spellings)) if len(self.spellings) == 1 else None

    @property
    def is_plain(self) -> bool:
        """Whether nothing says that it was typed in another way than it is printed."""
        return all(is_plain(self.value, each) for each in self.spellings)


def is_plain(value: Any, spelling: str) -> bool:
    return spelling.lower() == str(value).lower() or bool(_THOUSANDS.fullmatch(spelling))


def text_as_typed(value: Any) -> Any:
    """The value of a text option, or a list of them, as typed. Where that is unknown, Ansible converts it."""
    if isinstance(value, list):
        return [text_as_typed(each) for each in value]
    if isinstance(value, Mapping):
        return {text_as_typed(key): text_as_typed(each) for key, each in value.items()}
    return (value.typed or value.value) if isinstance(value, Unquoted) else value
