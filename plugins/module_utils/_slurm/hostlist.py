"""Slurm's host lists, expanded within limits."""

import re
from collections.abc import Iterator
from itertools import product
from math import prod

MAX_HOSTS = 200_000
MAX_NAME = 253
MAX_EXPANDED_BYTES = 256 * 2**20
_NAME_OVERHEAD = 100  # What Python adds to a text in a set.


class HostLists:
    """Expands the host lists of one answer: equal ones share their names, and together they have a limit."""

    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}
        self._bytes = 0

    def __call__(self, hostlist: str) -> frozenset[str]:
        if hostlist not in self._known:
            self._known[hostlist] = hosts(hostlist)
            self._bytes += sum(len(name) + _NAME_OVERHEAD for name in self._known[hostlist])
            if self._bytes > MAX_EXPANDED_BYTES:
                raise ValueError(f"its host lists expand to more than {MAX_EXPANDED_BYTES // 2**20} MiB")
        return self._known[hostlist]


def hosts(hostlist: str) -> frozenset[str]:
    """Expand a list such as `a-[0-2,05],b`. Raises ValueError for a malformed one, or one past the limits."""
    if not re.fullmatch(r"(?:[^\[\]]++|\[[0-9,-]++\])*+", hostlist):
        raise ValueError("a host list is malformed")
    names: list[str] = []
    for entry in re.finditer(r"(?:[^,\[]++|\[[^\]]*+\])++", hostlist):
        names += _expanded(entry[0], MAX_HOSTS - len(names))
    return frozenset(names) - {"(null)", "n/a"}


def _expanded(entry: str, room: int) -> Iterator[str]:
    """The names, which are counted and measured before any is made."""
    too_many = ValueError(f"a host list names more than {MAX_HOSTS} nodes")
    if entry.count(",") >= room:
        raise too_many
    pieces = re.split(r"[\[\]]", entry, maxsplit=2 * MAX_NAME)
    ranges = [[_range(part) for part in piece.split(",")] for piece in pieces[1::2]]
    digits = sum(max(len(str(numbers[-1]).zfill(width)) for numbers, width in each) for each in ranges)
    if digits + sum(map(len, pieces[::2])) > MAX_NAME:
        raise ValueError(f"a host list has a name of more than {MAX_NAME} characters")
    if prod(sum(len(numbers) for numbers, _ in each) for each in ranges) > room:
        raise too_many
    choices = [[piece] for piece in pieces]
    choices[1::2] = [[str(number).zfill(width) for numbers, width in each for number in numbers] for each in ranges]
    return map("".join, product(*choices))


def _range(text: str) -> tuple[range, int]:
    """The numbers of `09-12`, and their least width."""
    match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
    if not match or not (numbers := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise ValueError("a host list is malformed")
    return numbers, len(match[1])
