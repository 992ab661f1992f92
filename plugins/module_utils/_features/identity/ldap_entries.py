"""What to ask an LDAP server, and what SSSD or nsscache would make of its answer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._config.description.identity import Ldap
from ..._core.users import Directory, DirectoryFault, FaultKind, Group, Resolver, User, unix_id

_AD_DISABLED = 0x2
_FIRST_OWN_RID = 1000
_SECONDS_1601_TO_1970, _AD_TICKS_A_SECOND, _DAY = 11_644_473_600, 10_000_000, 86400
_FIRST_RDN = re.compile(r"[^=,]+=([^,]*),")


@dataclass(frozen=True)
class Search:
    base: str
    filter: str
    attributes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LdapEntry:
    """One LDAP entry. `attributes` has its names in lower case."""

    dn: str
    attributes: Mapping[str, Sequence[bytes]]

    def all(self, name: str) -> list[str]:
        return [value.decode(errors="replace") for value in self.attributes.get(name.lower(), ())]

    def first(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def is_a(self, object_class: str) -> bool:
        return object_class.lower() in map(str.lower, self.all("objectClass"))


def searches(ldap: Ldap) -> tuple[Search, Search]:
    """The searches for users and groups: wider than the cluster's own, to find entries that it would miss."""
    of_users = ("objectClass", _name_attribute(ldap), "uidNumber", "gidNumber", "loginShell", ldap.ssh_key_attribute)
    of_groups = ("objectClass", "gidNumber", "member", "memberUid", "uniqueMember")
    if ldap.schema == "ad":
        users, groups = "(&(objectClass=user)(!(objectClass=computer)))", "(objectClass=group)"
        more_of_users = ["unixHomeDirectory", "userAccountControl", "accountExpires", "objectSid", "pwdLastSet", "uid"]
        more_of_groups = ["sAMAccountName", "objectSid", "groupType"]
    else:
        users = "(|(objectClass=posixAccount)(objectClass=person))"
        groups = "(|(objectClass=posixGroup)(objectClass=groupOfNames)(objectClass=groupOfUniqueNames))"
        more_of_users, more_of_groups = ["homeDirectory", "shadowExpire"], ["cn"]
    return (
        Search(ldap.user_base or ldap.base, users, (*of_users, *more_of_users)),
        Search(ldap.group_base or ldap.base, groups, (*of_groups, *more_of_groups)),
    )


def directory(
    ldap: Ldap, resolver: Resolver, users: Sequence[LdapEntry], groups: Sequence[LdapEntry], now: int
) -> Directory:
    """The users and groups in these entries. `now` is in seconds since 1970."""
    reader = _EntryReader(ldap, resolver, now)
    users = [entry for entry in users if not (_is_built_in(entry) and reader.is_disabled(entry))]
    read = [(entry, reader.user(entry)) for entry in users]
    found = [each for _, each in read if isinstance(each, User)]
    bind_dn = _normal(ldap.bind_dn or "")
    # The bind DN's own entry and the domain's built-in accounts were never meant to be Unix users.
    pairs = [(entry, each) for entry, each in read if _normal(entry.dn) != bind_dn or isinstance(each, User)]
    faults = [each for entry, each in pairs if isinstance(each, DirectoryFault) and not _is_built_in(entry)]
    if reader.nsscache_ad:
        faults += _unread_keys(ldap, [(entry, each) for entry, each in pairs if isinstance(each, User) and each.active])
    by_gid: dict[int | None, list[str]] = defaultdict(list)
    for user in found if resolver is Resolver.SSSD else ():
        by_gid[user.gid].append(user.name)
    membership = _Membership(
        reader, {_normal(user.entry): user.name for user in found}, {_normal(each.dn): each for each in groups}, by_gid
    )
    named = [(name, each) for each in groups if (name := each.first("sAMAccountName" if reader.ad else "cn"))]
    faults += [fault for name, each in named for fault in membership.faults(name, each)]
    return Directory.of(found, (membership.group(name, each) for name, each in named), faults)


def _unread_keys(ldap: Ldap, active: Sequence[tuple[LdapEntry, User]]) -> Iterator[DirectoryFault]:
    """Faults of entries without `uid`: nsscache reads no keys of theirs, and fails on an empty map."""
    lacking = [(entry, user) for entry, user in active if not entry.first("uid")]
    if active and len(lacking) == len(active):
        yield DirectoryFault(FaultKind.NO_KEY_MAP, ldap.user_base or ldap.base)
    else:
        with_keys = (user for entry, user in lacking if entry.all(ldap.ssh_key_attribute))
        yield from (DirectoryFault(FaultKind.KEYS_UNREAD, user.name) for user in with_keys)


def _rid(entry: LdapEntry) -> int | None:
    """The last part of the SID."""
    sids = entry.attributes.get("objectsid")
    return int.from_bytes(sids[0][-4:], "little") if sids else None


def _is_built_in(entry: LdapEntry) -> bool:
    return (_rid(entry) or _FIRST_OWN_RID) < _FIRST_OWN_RID


def _name_attribute(ldap: Ldap) -> str:
    return ldap.user_name_attribute or ("sAMAccountName" if ldap.schema == "ad" else "uid")


def _normal(dn: str) -> str:
    return re.sub(r" *([,=]) *", r"\1", dn).casefold()


@dataclass(frozen=True)
class _EntryReader:
    ldap: Ldap
    resolver: Resolver
    now: int

    @property
    def ad(self) -> bool:
        return self.ldap.schema == "ad"

    @property
    def nsscache_ad(self) -> bool:
        return self.ad and self.resolver is Resolver.NSSCACHE

    def _id(self, entry: LdapEntry, attribute: str) -> int | None:
        if self.nsscache_ad:
            # In its Active Directory mode nsscache takes the last part of the SID, whatever uidNumber says.
            return _rid(entry)
        return unix_id(entry.first(attribute))

    def gid(self, entry: LdapEntry) -> int | None:
        # SSSD takes only security groups, whose type has its sign bit set.
        if self.ad and self.resolver is Resolver.SSSD and not entry.first("groupType").startswith("-"):
            return None
        return self._id(entry, "gidNumber") if self.ad or entry.is_a("posixGroup") else None

    def user(self, entry: LdapEntry) -> User | DirectoryFault:
        name_attribute = _name_attribute(self.ldap)
        name, uid, gid = entry.first(name_attribute), self._id(entry, "uidNumber"), self._id(entry, "gidNumber")
        posix = self.ad or entry.is_a("posixAccount")
        if not posix or not name or uid is None or gid is None:
            has = {"posixAccount": posix or None, name_attribute: name or None, "uidNumber": uid, "gidNumber": gid}
            lacks = ", ".join(key for key in has if has[key] is None)
            return DirectoryFault(FaultKind.NOT_POSIX, entry.dn, f"no {lacks}")
        if self.nsscache_ad and not entry.first("pwdLastSet"):
            return DirectoryFault(FaultKind.NOT_POSIX, entry.dn, "no pwdLastSet that this reader may see")
        home = entry.first("unixHomeDirectory" if self.ad else "homeDirectory")
        keys = () if self.nsscache_ad and not entry.first("uid") else tuple(entry.all(self.ldap.ssh_key_attribute))
        disabled = self.is_disabled(entry)
        expired = not disabled and self._has_expired(entry)
        return User(name, uid, gid, home, entry.first("loginShell"), keys, not (disabled or expired), entry.dn, expired)

    def is_disabled(self, entry: LdapEntry) -> bool:
        if self.ad:
            return bool((unix_id(entry.first("userAccountControl")) or 0) & _AD_DISABLED)
        return entry.first("shadowExpire") == "1"

    def _has_expired(self, entry: LdapEntry) -> bool:
        """Whether its end date has passed. In both schemas 0 means never."""
        end = entry.first("accountExpires" if self.ad else "shadowExpire")
        now = (self.now + _SECONDS_1601_TO_1970) * _AD_TICKS_A_SECOND if self.ad else self.now // _DAY
        return bool(re.fullmatch(r"[0-9]{1,19}", end)) and 0 < int(end) <= now


@dataclass(frozen=True)
class _Membership:
    """Resolves members. `users` and `groups` are keyed by normalised DN."""

    reader: _EntryReader
    users: Mapping[str, str]
    groups: Mapping[str, LdapEntry]
    by_gid: Mapping[int | None, Sequence[str]]
    """The users who count as members of a nested group because it is their gidNumber, as they do for SSSD."""

    def group(self, name: str, group: LdapEntry) -> Group:
        gid = self.reader.gid(group)
        if self.reader.ldap.schema == "rfc2307":
            plain = (each for each in group.all("memberUid") if not _FIRST_RDN.match(each))
            return Group(name, gid, tuple(sorted(plain)))
        names: set[str] = set()
        by_gid: set[str] = set()
        pending, seen = group.all("member"), set()
        while pending:
            dn = pending.pop()
            if (key := _normal(dn)) in self.users and not self._misread(dn):
                names.add(self.users[key])
            elif key in self.groups and key not in seen:
                seen.add(key)
                pending += self.groups[key].all("member")
                by_gid.update(self.by_gid.get(self.reader.gid(self.groups[key]), ()))
        return Group(name, gid, tuple(sorted(names | by_gid)), by_gid_only=tuple(sorted(by_gid - names)))

    def _misread(self, dn: str) -> bool:
        """Whether nsscache misreads a member: it takes the first value in the DN for the user's name."""
        if self.reader.resolver is not Resolver.NSSCACHE:
            return False
        name, first = self.users.get(_normal(dn)), _FIRST_RDN.match(dn)
        return bool(name and first and first[1] != name)

    def faults(self, name: str, group: LdapEntry) -> Iterator[DirectoryFault]:
        if self.reader.gid(group) is None:
            return
        names, dns = group.all("memberUid"), group.all("member")
        if any(map(_FIRST_RDN.match, names)):
            yield DirectoryFault(FaultKind.MEMBERS_AS_DNS, name, "DNs in memberUid")
        elif group.all("uniqueMember") and not names and not dns:
            yield DirectoryFault(FaultKind.MEMBERS_AS_DNS, name, "uniqueMember is not read")
        elif self.reader.ldap.schema == "rfc2307":
            if dns and not names:
                yield DirectoryFault(FaultKind.MEMBERS_AS_DNS, name, "the schema rfc2307 does not read member")
        elif names and not dns:
            yield DirectoryFault(FaultKind.MEMBERS_AS_NAMES, name)
        elif any(map(self._misread, dns)):
            yield DirectoryFault(FaultKind.MEMBERS_AS_DNS, name, "nsscache needs DNs that start with the login name")
