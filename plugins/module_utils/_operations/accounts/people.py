"""The directory's part in the accounts: who is in a group, and who can log in."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._model.accounts.wanted import PATH, Members
from ..._model.directory.people import shown
from ..._model.findings import Failure, Finding, blocker, warning
from ..cluster.survey import Survey
from ..identity.lookup import has_directory, people_of


@dataclass(frozen=True)
class People:
    """`unread` is why the directory could not be read, and then the rest is empty."""

    members: Members = field(default_factory=dict)
    admitted: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    unread: tuple[Finding, ...] = ()


def people(seen: Survey) -> People:
    groups, login_groups = seen.description.accounts.groups, seen.desired.access.login_groups
    if not groups and not has_directory(seen.description.identity):
        return People()
    try:
        directory = people_of(seen, {*groups, *login_groups})
    except Failure as failure:
        return People(unread=failure.findings)
    members = {name: [user.name for user in directory.members(name)] for name in groups}
    findings = []
    for name in groups:
        if not directory.group(name):
            reason = f"The directory has no group {shown(name)}."
            fix = "Correct the name. On SUNK, a group that is no login group must be in slipway_identity.groups too."
            findings.append(blocker("account-group-missing", f"{PATH}.accounts", reason, fix))
        elif not members[name]:
            reason = f"The group {shown(name)} has no active member."
            findings.append(warning("account-group-empty", f"{PATH}.accounts", reason, "Check it in the directory."))
    return People(members, tuple(user.name for user in directory.admitted(login_groups)), tuple(findings))
