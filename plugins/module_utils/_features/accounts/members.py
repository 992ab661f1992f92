"""The directory's part in the accounts: who is in a group, and who can log in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..._cluster.context import Cluster
from ..._config.accounts.wanted import PATH, Members
from ..._core.findings import Failure, Finding, Id, blocker, hazard, warning
from ..._core.users import Directory, shown
from ..._core.wording import listed
from ..identity.lookup import directory_with, has_directory


@dataclass(frozen=True)
class DirectoryMembers:
    """The groups' members, and who can log in. If the directory could not be read, `unread` says why.

    `incomplete` are the reasons to think that members are missing, which stop a run that would prune.
    """

    members: Members = field(default_factory=dict)
    admitted: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    unread: tuple[Finding, ...] = ()
    incomplete: tuple[Finding, ...] = ()


def directory_members(cluster: Cluster) -> DirectoryMembers:
    groups, login_groups = cluster.description.accounts.groups, cluster.desired.access.login_groups
    if not groups and not has_directory(cluster.description.identity):
        return DirectoryMembers()
    try:
        directory = directory_with(cluster, {*groups, *login_groups})
    except Failure as failure:
        return DirectoryMembers(unread=failure.findings)
    members = {name: [user.name for user in directory.members(name)] for name in groups}
    findings = []
    for name in groups:
        if not directory.group(name):
            reason = f"The directory has no group {shown(name)}."
            fix = "Correct the name. On SUNK, a group that is no login group must be in slipway_identity.groups too."
            findings.append(blocker(Id.ACCOUNT_GROUP_MISSING, f"{PATH}.accounts", reason, fix))
        elif not members[name]:
            reason = f"The group {shown(name)} has no active member."
            findings.append(warning(Id.ACCOUNT_GROUP_EMPTY, f"{PATH}.accounts", reason, "Check it in the directory."))
    admitted = tuple(user.name for user in directory.admitted(login_groups))
    return DirectoryMembers(members, admitted, tuple(findings), incomplete=tuple(_incomplete(directory, groups)))


def _incomplete(directory: Directory, names: Iterable[str]) -> Iterator[Finding]:
    for name, group in ((name, group) for name in names if (group := directory.group(name))):
        if directory.from_pod and (unknown := [each for each in group.members if each not in directory.by_name]):
            why = f"The directory cannot be read from here, and a pod does not know {listed(map(shown, unknown), 3)}"
        elif not directory.members(name):
            why = "It reads as empty"
        else:
            continue
        reason = f"Pruning would delete associations, and members of the group {shown(name)} may be missing. {why}."
        yield hazard(Id.PRUNE_UNVERIFIED, f"{PATH}.prune", reason, "Check the group in the directory.", subject=name)
