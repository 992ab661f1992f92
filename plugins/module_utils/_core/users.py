"""Users and groups, in the same terms for every source."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from .findings import Id

MAX_ID = 2**32 - 2
# What would split a line of passwd or group, leave the home volume, or pass for an option or a UID.
_BAD_USER_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\s:,/]|^[-+.]|^[0-9]+$")
_BAD_GROUP_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f:]|^[-+]")


class Resolver(StrEnum):
    """The program through which a cluster reads its directory. The two see some LDAP entries differently."""

    SSSD = "sssd"
    NSSCACHE = "nsscache"


@dataclass(frozen=True, slots=True)
class User:
    """A Unix user. `home` and `shell` may be empty. `entry` is the DN, or SCIM's userName."""

    name: str
    uid: int
    gid: int
    home: str = ""
    shell: str = ""
    keys: tuple[str, ...] = ()
    active: bool = True
    entry: str = ""
    expired: bool = False
    """Deactivated by nothing but an end date, which no search filter can compare with the present."""


@dataclass(frozen=True, slots=True)
class Group:
    """A group, and with a `gid` a Unix one. `title` is SCIM's displayName, by which it can be named too."""

    name: str
    gid: int | None
    members: tuple[str, ...] = ()
    title: str = ""
    by_gid_only: tuple[str, ...] = ()
    """Members only through the gidNumber of a nested group. SSSD counts them or not, by what it has cached."""


class FaultKind(StrEnum):
    """Why an entry, or a part of one, is not among the users and groups."""

    NOT_POSIX = Id.USER_WITHOUT_POSIX
    UNUSABLE_NAME = Id.UNUSABLE_NAME
    MEMBERS_AS_DNS = Id.MEMBERS_AS_DNS
    MEMBERS_AS_NAMES = Id.MEMBERS_AS_NAMES
    KEYS_UNREAD = Id.SSH_KEYS_UNREAD
    NO_KEY_MAP = Id.NSSCACHE_NEEDS_UID
    SERVER_DOWN = Id.DIRECTORY_SERVER_DOWN


@dataclass(frozen=True, slots=True)
class DirectoryFault:
    kind: FaultKind
    subject: str
    detail: str = ""


@dataclass(frozen=True)
class Directory:
    """The users and groups of a directory, and the faults in its entries."""

    users: tuple[User, ...] = ()
    groups: tuple[Group, ...] = ()
    faults: tuple[DirectoryFault, ...] = ()
    from_pod: bool = False
    """One from a pod may be no more than what a cache still holds."""

    @classmethod
    def of(cls, users: Iterable[User], groups: Iterable[Group], faults: Iterable[DirectoryFault] = ()) -> Directory:
        """The directory sorted, and with a fault in place of each entry whose name Unix cannot hold."""
        users, groups = sorted(users, key=lambda each: each.name), sorted(groups, key=lambda each: each.name)
        refused = [each.name for each in users if _BAD_USER_NAME.search(each.name)]
        refused += [each.name for each in groups if _BAD_GROUP_NAME.search(each.name)]
        return cls(
            tuple(each for each in users if not _BAD_USER_NAME.search(each.name)),
            tuple(each for each in groups if not _BAD_GROUP_NAME.search(each.name)),
            (*faults, *(DirectoryFault(FaultKind.UNUSABLE_NAME, name) for name in refused)),
        )

    @cached_property
    def by_name(self) -> Mapping[str, User]:
        return {user.name: user for user in self.users}

    @cached_property
    def _groups(self) -> Mapping[str, Group]:
        return {**{each.title: each for each in self.groups}, **{each.name: each for each in self.groups}}

    @cached_property
    def _by_primary_group(self) -> Mapping[int | None, list[str]]:
        names: dict[int | None, list[str]] = defaultdict(list)
        for user in self.users:
            names[user.gid].append(user.name)
        return names

    def group(self, name: str) -> Group | None:
        return self._groups.get(name)

    def members(self, *groups: str) -> list[User]:
        """The active users of any of these groups, by name: those listed, and those whose primary group it is."""
        names: set[str] = set()
        for group in filter(None, map(self.group, groups)):
            names.update(group.members, self._by_primary_group.get(group.gid, ()))
        return [user for name in sorted(names) if (user := self.by_name.get(name)) and user.active]

    def admitted(self, login_groups: Collection[str]) -> list[User]:
        """Who may log in. With no login groups, every active user may."""
        if not login_groups:
            return [user for user in self.users if user.active]
        return self.members(*(name for name in login_groups if (group := self.group(name)) and group.gid is not None))

    def always_admitted(self, login_groups: Collection[str]) -> list[User]:
        """Who may log in whatever SSSD has cached."""
        groups = (replace(each, members=tuple(set(each.members) - set(each.by_gid_only))) for each in self.groups)
        return replace(self, groups=tuple(groups)).admitted(login_groups)


def unix_id(value: object) -> int | None:
    text = str(value)
    return int(text) if re.fullmatch(r"[0-9]{1,10}", text) and int(text) <= MAX_ID else None


def shown(name: str) -> str:
    """A directory's text for a message: quoted and escaped, unless it is a plain word."""
    return name if re.fullmatch(r"[\w.@-]{1,80}", name) else repr(name[:200])
