"""What Slurm's tables say about a value that YAML has read as a boolean or a number. Keys are of any file."""

import re

from .keys import keys_of
from .syntax import Place

_NUMBERS = {"uint16", "uint32", "uint64", "float", "count", "seconds", "ports"}
# Besides the kind `time`. YAML makes seconds of 1:00:00, which would be 60 times as long.
_IN_MINUTES = ("overtimelimit", "resvoverrun", "maxquerytimerange")
_NAMES = re.compile(
    r"name$|feature|accounts$|groups$|qos$|nodes$|alternate|users?$|host$|loc$|pass$|reason|parts$|type$"
)


def _kinds(key: str) -> set[str]:
    return {found.kind for place in Place if (found := keys_of(place).get(key.lower()))}


def is_known(key: str) -> bool:
    return bool(_kinds(key))


def takes_number(key: str) -> bool:
    return bool(_kinds(key) & _NUMBERS)


def takes_true_or_false(key: str) -> bool:
    return "boolean" in _kinds(key) or key.lower() == "enforcepartlimits"


def takes_yes_or_no(key: str) -> bool:
    return takes_true_or_false(key) or "sharing" in _kinds(key) or key.lower() == "exclusive"


def may_be_misread(key: str, number: float) -> bool:
    """Whether a number or boolean whose spelling is lost may well have been a time, a name, a version or OFF."""
    kinds = _kinds(key)
    if isinstance(number, bool):
        return bool(kinds) and not takes_yes_or_no(key)
    if isinstance(number, float):
        return "float" not in kinds
    if "time" in kinds or key.lower() in _IN_MINUTES:
        return number >= 60
    return kinds == {"text"} and bool(_NAMES.search(key.lower()))
