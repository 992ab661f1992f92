"""Compares the directory that a cluster has with the one that it is to get."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ...._core.findings import Finding, Id, hazard, note, warning
from ...._core.users import Directory, Group, User, shown
from ...._core.wording import listed
from ...._platforms.base.access import Access, costs, hazards

PATH = "slipway_identity"
_IN_ONE_FINDING = 500
_SCIM = ("sunkPosixUserId", "sunkPosixGroupId", "sunkPosixGroupId")
_LDAP = ("uidNumber", "gidNumber", "gidNumber")


def as_resolved(directory: Directory, access: Access) -> Directory:
    """The directory with the homes that the cluster gives."""
    return replace(directory, users=tuple(replace(user, home=access.home_of(user)) for user in directory.users))


def compare(
    old: Directory, new: Directory, admitted: tuple[Sequence[User], Sequence[User]], others: Collection[str], scim: bool
) -> Iterator[Finding]:
    """What the users would lose by the change of directory.

    Both are as the cluster resolves them, and `admitted` are those of each who may log in. `others` are names that
    matter without a login, such as Slurm's users. `scim` says what kind `new` is.
    """
    before, after = admitted
    names = {user.name for user in before}
    unseen = [user for user in old.users if user.name in others and user.name not in names and user.active]
    staying = [*after, *(then for user in unseen if (then := new.by_name.get(user.name)) and then.active)]
    present = [*before, *unseen]
    yield from costs(present, new, staying, warn_of_deactivated=False)
    pairs = [(user, then) for user in present if (then := new.by_name.get(user.name))]
    # A pod lists no keys, and does not say who is deactivated.
    shut_out = {user.name: "deactivated" for user, then in pairs if not then.active and user.entry}
    yield from hazards(Id.LOSES_ACCESS, "would no longer be able to log in", shut_out, "Activate them first.")
    if unsure := listed(shown(user.name) for user, then in pairs if not then.active and not user.entry):
        reason = f"These users are deactivated in the new directory: {unsure}."
        yield warning(Id.USERS_DEACTIVATED, PATH, reason, "Activate those who should keep their access.")
    yield from _homes([(user, then) for user, then in pairs if then.active])
    keyless = {user.name: "no SSH key" for user, then in pairs if user.name in names and user.keys and not then.keys}
    yield from hazards(Id.LOSES_KEYS, "could not log in with a key", keyless, "Copy their keys to the new directory.")
    groups = _groups_of(old, {user.name for user in present})
    yield from _groups(groups, new, {user.name for user, then in pairs if then.active})
    yield from _ids_to_set(present, groups, new, _SCIM if scim else _LDAP)


def _homes(pairs: Sequence[tuple[User, User]]) -> Iterator[Finding]:
    moved = [(user, then) for user, then in pairs if user.home.rstrip("/") != then.home.rstrip("/")]
    fix = "Move their files first, or set slipway_identity.home."
    if len(patterns := {_pattern(user) for user, _ in pairs}) == 1 and "%u" in (pattern := patterns.pop()):
        fix = f"Set slipway_identity.home to {pattern}."
    changes = {user.name: f"from {shown(user.home)} to {shown(then.home)}" for user, then in moved}
    return hazards(Id.HOME_CHANGES, "would get another home", changes, fix)


def _pattern(user: User) -> str:
    return "/".join("%u" if part == user.name else part for part in user.home.rstrip("/").split("/"))


def _groups_of(directory: Directory, names: set[str]) -> list[Group]:
    return [group for group in directory.groups if group.gid is not None and names.intersection(group.members)]


def _groups(groups: Sequence[Group], new: Directory, staying: set[str]) -> Iterator[Finding]:
    left = []
    for group in groups:
        then = new.group(group.name)
        if not then or then.gid is None:
            left.append(f"all of {shown(group.name)}")
            continue
        if then.gid != group.gid:
            reason = f"The group {shown(group.name)} would go from {group.gid} to {then.gid}, and lose its files."
            fix = "Give it its present GID in the new directory first, or chgrp its files afterwards."
            yield hazard(Id.GROUP_ID_CHANGES, PATH, reason, fix, subject=group.name)
        gone = staying.intersection(group.members).difference(user.name for user in new.members(group.name))
        left += [f"{shown(name)} in {shown(group.name)}" for name in sorted(gone)]
    if left:
        reason = f"These memberships are not in the new directory: {listed(left, _IN_ONE_FINDING)}."
        yield warning(Id.GROUPS_LOST, PATH, reason, "Add those that give access to files or to sudo.")


def _ids_to_set(
    users: Sequence[User], groups: Sequence[Group], new: Directory, attributes: tuple[str, str, str]
) -> Iterator[Finding]:
    """Notes that list every ID to set in the new directory, however many that takes."""
    uid, gid, group_gid = attributes
    lines = [
        f"{shown(user.name)} {uid}={user.uid} {gid}={user.gid}"
        for user in users
        if not (then := new.by_name.get(user.name)) or (then.uid, then.gid) != (user.uid, user.gid)
    ]
    lines += [
        f"group {shown(group.name)} {group_gid}={group.gid}"
        for group in groups
        if not (other := new.group(group.name)) or other.gid != group.gid
    ]
    for start in range(0, len(lines), _IN_ONE_FINDING):
        fix = f"Set there: {'; '.join(lines[start : start + _IN_ONE_FINDING])}."
        yield note(Id.IDS_TO_SET, PATH, "The new directory lacks some of the IDs that own files now.", fix)


def mismatches(wanted: Sequence[User], found: Sequence[User]) -> list[str]:
    """How a pod's answers differ from the directory."""
    known = {user.name: user for user in found}

    def text(user: User | None) -> str:
        return f"{user.uid}:{user.gid} in {shown(user.home.rstrip('/'))}" if user else "unknown"

    return [
        f"{shown(user.name)} is {text(known.get(user.name))}, not {text(user)}"
        for user in wanted
        if text(known.get(user.name)) != text(user)
    ]
