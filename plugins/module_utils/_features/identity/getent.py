"""The lines of `getent passwd` and `getent group`, as users and groups."""

from collections.abc import Iterator

from ..._core.users import Group, User, unix_id


def users(text: str) -> Iterator[User]:
    for fields in _rows(text, 7):
        uid, gid = unix_id(fields[2]), unix_id(fields[3])
        if uid is not None and gid is not None:
            yield User(fields[0], uid, gid, fields[-2], fields[-1])


def groups(text: str) -> Iterator[Group]:
    for name, _, gid, members, *_ in _rows(text, 4):
        yield Group(name, unix_id(gid), tuple(sorted(filter(None, members.split(",")))))


def _rows(text: str, width: int) -> Iterator[list[str]]:
    return (fields for line in dict.fromkeys(text.split("\n")) if len(fields := line.split(":")) >= width)
