"""What is wrong in a directory. There is one finding for each kind of fault, however many entries have it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import TypeVar

from ..._core.findings import Finding, Id, hazard, warning
from ..._core.users import Directory, FaultKind, shown
from ..._core.wording import listed
from . import ssh_keys

_Key = TypeVar("_Key", bound=Hashable)

PATH = "slipway_identity"
_FIRST_ID = 1000
_NOBODY_IDS = (65534, 65535)
# Accounts of the vendors' images. A pod finds its own first, so the directory's never resolves.
_SYSTEM_NAMES = {
    *("root", "daemon", "bin", "sys", "sync", "games", "man", "lp", "mail", "news", "uucp", "proxy", "www-data"),
    *("backup", "list", "irc", "nobody", "slurm", "munge", "sshd"),
}
_SYSTEM_GROUPS = _SYSTEM_NAMES | {"adm", "disk", "nogroup", "shadow", "staff", "sudo", "tty", "users", "wheel"}

_ENTRY_FAULTS = {
    FaultKind.NOT_POSIX: (
        "These entries are no Unix users, and cannot log in",
        "Give each of them what it lacks, if it is meant for the cluster.",
    ),
    FaultKind.UNUSABLE_NAME: (
        "These names cannot be those of Unix users or groups, and are left out",
        "Rename them. A user's name has no space, ':', ',', '/' or control character, is not a number, and does"
        " not start with '-', '+' or '.'.",
    ),
    FaultKind.MEMBERS_AS_DNS: (
        "These groups give their members as DNs that the cluster would not resolve",
        "List plain names in memberUid, or DNs in member with 'schema: rfc2307bis'.",
    ),
    FaultKind.MEMBERS_AS_NAMES: (
        "These groups give their members in memberUid, which this schema does not read",
        "Set 'schema: rfc2307', or list their DNs in member.",
    ),
    FaultKind.KEYS_UNREAD: (
        "nsscache reads no SSH keys of these users, as they lack the attribute uid",
        "Set uid on each, such as to the login name.",
    ),
    FaultKind.NO_KEY_MAP: (
        "Every update of nsscache would fail, as no active user has the attribute uid below",
        "Set uid on the cluster's users, such as to the login name.",
    ),
    FaultKind.SERVER_DOWN: ("These servers were skipped for a later one", "Repair them, or remove them from 'uri'."),
}


def review(directory: Directory, login_groups: Sequence[str], other_groups: Sequence[str] = ()) -> list[Finding]:
    """The faults: hazards if they shut everyone out or let someone in as another, and else warnings."""
    admitted = {user.name for user in directory.admitted(login_groups)}
    return [
        *_entry_faults(directory),
        *_duplicates(directory, admitted),
        *_reserved(directory, admitted),
        *_named_groups(directory, login_groups, other_groups),
        *_nobody(directory, login_groups, admitted),
        *_by_gid_only(directory, login_groups, admitted),
        *_keys(directory),
    ]


def _found(id: Id, what: str, items: Iterable[str], fix: str, is_hazard: bool = False) -> Iterator[Finding]:
    if text := listed(items):
        yield (hazard if is_hazard else warning)(id, PATH, f"{what}: {text}.", fix)


def _entry_faults(directory: Directory) -> Iterator[Finding]:
    for fault, (what, fix) in _ENTRY_FAULTS.items():
        found = (each for each in directory.faults if each.kind is fault)
        items = (shown(each.subject) + (f" ({each.detail})" if each.detail else "") for each in found)
        yield from _found(Id(fault), what, items, fix, fault is FaultKind.NO_KEY_MAP)


def _repeated(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    owners: dict[_Key, list[str]] = defaultdict(list)
    for key, owner in pairs:
        owners[key].append(owner)
    return {key: names for key, names in owners.items() if len(names) > 1}


def _duplicates(directory: Directory, admitted: Collection[str]) -> Iterator[Finding]:
    groups = [group for group in directory.groups if group.gid is not None]
    users = _repeated((user.name, user.entry) for user in directory.users)
    names = [
        *(f"the user {shown(name)} ({listed(map(shown, entries))})" for name, entries in users.items()),
        *(f"the group {shown(name)}" for name in _repeated((group.name, "") for group in groups)),
    ]
    is_hazard = any(name in admitted for name in users)
    yield from _found(Id.DUPLICATE_NAME, "More than one entry is", names, "Keep one, or rename the others.", is_hazard)
    uids = _repeated((user.uid, user.name) for user in directory.users)
    gids = _repeated((group.gid, group.name) for group in groups)
    ids = (
        f"{kind} {id} ({listed(map(shown, owners))})"
        for kind, repeated in (("UID", uids.items()), ("GID", gids.items()))
        for id, owners in repeated
    )
    is_hazard = any(name in admitted for owners in uids.values() for name in owners)
    what = "These IDs have several owners, who can read and change each other's files"
    yield from _found(Id.DUPLICATE_ID, what, ids, "Give each its own, and chown their files.", is_hazard)


def _reserved(directory: Directory, admitted: Collection[str]) -> Iterator[Finding]:
    groups = [group for group in directory.groups if group.gid is not None]
    names = [
        *(f"the user {user.name}" for user in directory.users if user.name in _SYSTEM_NAMES),
        *(f"the group {group.name}" for group in groups if group.name in _SYSTEM_GROUPS),
    ]
    what = "Pods have accounts of their own that hide these"
    yield from _found(Id.RESERVED_NAME, what, names, "Rename them in the directory.")
    users = [user for user in directory.users if is_reserved(user.uid) or user.gid == 0]
    ids = [
        *(f"the user {shown(user.name)} ({user.uid}:{user.gid})" for user in users),
        *(f"the group {shown(group.name)} ({group.gid})" for group in groups if is_reserved(group.gid or 0)),
    ]
    fix = f"Use IDs from {_FIRST_ID} up, other than 65534 and 65535."
    is_hazard = any(user.name in admitted for user in users)
    yield from _found(Id.RESERVED_ID, "These have IDs that belong to the system", ids, fix, is_hazard)


def is_reserved(id: int) -> bool:
    return id < _FIRST_ID or id in _NOBODY_IDS


def _named_groups(directory: Directory, login_groups: Sequence[str], others: Sequence[str]) -> Iterator[Finding]:
    for name in dict.fromkeys((*login_groups, *others)):
        group, login = directory.group(name), name in login_groups
        path = "slipway_login.groups" if login else PATH
        empty, missing = (Id.LOGIN_GROUP_EMPTY, Id.LOGIN_GROUP_MISSING) if login else (Id.GROUP_EMPTY, Id.GROUP_MISSING)
        if group and group.gid is not None:
            if not directory.members(name):
                reason = f"The group {shown(name)} has no active member who is a Unix user."
                yield warning(empty, path, reason, "Add members, or check that 'schema' fits the directory.")
            continue
        if group:
            reason = f"The group {shown(name)} has no GID, so pods do not know it."
            fix = "Make it a POSIX or security group."
        else:
            nearest = get_close_matches(name, [each.name for each in directory.groups], n=1)
            reason = f"The directory has no group {shown(name)}."
            fix = "Create it, or correct the name." + "".join(f" The nearest is {shown(each)}." for each in nearest)
        yield hazard(missing, path, reason, fix, subject=name) if login else warning(missing, path, reason, fix)


def _nobody(directory: Directory, login_groups: Sequence[str], admitted: Collection[str]) -> Iterator[Finding]:
    # Where every login group is missing, that has been said.
    if not admitted and (not login_groups or any(map(directory.group, login_groups))):
        reason = f"The directory answers, but none of its {len(directory.users)} Unix users could log in."
        fix = "Check the base, the schema, the login groups, and what this reader is allowed to see."
        yield hazard(Id.NOBODY_CAN_LOG_IN, PATH, reason, fix)


def _by_gid_only(directory: Directory, login_groups: Sequence[str], admitted: set[str]) -> Iterator[Finding]:
    if any(group.by_gid_only for group in filter(None, map(directory.group, login_groups))):
        names = sorted(admitted - {user.name for user in directory.always_admitted(login_groups)})
        what = "SSSD lets these in only at times, as just their gidNumber puts them in a group nested in a login group"
        yield from _found(Id.MEMBERSHIP_UNSTEADY, what, map(shown, names), "List them as members of either group.")


def _keys(directory: Directory) -> Iterator[Finding]:
    bad = (
        f"{shown(user.name)} (key {number} is {fault})"
        for user in directory.users
        if user.active
        for number, key in enumerate(user.keys, 1)
        if (fault := ssh_keys.fault(key))
    )
    fix = "Store the one line of each .pub file. Replace any private key, since others could read it."
    yield from _found(Id.BAD_SSH_KEY, "sshd cannot use some keys of", bad, fix)
