"""How a cluster uses its directory, and what a change to that would cost its users."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard, warning
from ..._core.users import Directory, Resolver, User, shown
from ..._core.wording import listed

DENY_KEYWORD = "DenyUSERS"
"""sshd ignores a keyword's case and adds up such lines. This spelling keeps ours apart from the user's own."""
_ONE_BY_ONE = 10
_IN_ONE_FINDING = 500


@dataclass(frozen=True)
class Access:
    """How a platform's pods use the directory. In `home`, `%u` is the user's name."""

    resolver: Resolver = Resolver.SSSD
    login_groups: tuple[str, ...] = ()
    """With none, every user may log in."""
    home_volume: str | None = None
    """Where login and worker pods mount it."""
    home: str = "/home/%u"
    own_homes: bool = False
    """A user's home in the directory comes before `home`."""
    everywhere: bool = False
    """slurmctld and the workers resolve users too, not only the login pods."""
    denies_expired: bool = False
    """sshd must be told whose account has passed its end date, as nothing else is known to refuse them."""
    provisions: tuple[str, ...] | None = None
    """The platform keeps the members of these groups as Slurm users, and deletes every other."""

    def home_of(self, user: User) -> str:
        return (self.own_homes and user.home) or self.home.replace("%u", user.name)


def costs(
    before: Iterable[User], after: Directory, admitted: Iterable[User], *, warn_of_deactivated: bool = True
) -> Iterator[Finding]:
    """What a new directory costs the users in `before`, who may log in now. `admitted` are those who then could."""
    staying = {user.name: user for user in admitted}
    lost, deactivated, renumbered = {}, [], {}
    for user in before:
        if then := staying.get(user.name):
            if (then.uid, then.gid) != (user.uid, user.gid):
                renumbered[user.name] = f"from {user.uid}:{user.gid} to {then.uid}:{then.gid}"
        elif (known := after.by_name.get(user.name)) and not known.active:
            # A pod does not say who is deactivated, so these may well be shut out already.
            deactivated.append(shown(user.name))
        else:
            lost[user.name] = "in no login group" if known else "no longer known"
    fix = "Add them to the directory and to a login group first."
    yield from hazards(Id.LOSES_ACCESS, "would no longer be able to log in", lost, fix)
    fix = "Give them their present IDs in the new directory first, or chown their files afterwards."
    yield from hazards(Id.ID_CHANGES, "would get another UID or GID, and lose their files", renumbered, fix)
    if deactivated and warn_of_deactivated:
        reason = f"These users are deactivated in the new directory: {listed(deactivated)}."
        yield warning(Id.USERS_DEACTIVATED, "slipway_identity", reason, "Activate those who should keep their access.")


def expired(directory: Directory, login_groups: Collection[str]) -> list[str]:
    """The users whom only their end date keeps from logging in."""
    revived = replace(directory, users=tuple(replace(user, active=True) for user in directory.users if user.expired))
    return [user.name for user in revived.admitted(login_groups)]


def denying(description: Description, names: Iterable[str]) -> Description:
    """The description with a line of sshd_config that refuses these users. An unsafe character becomes `?`."""
    patterns = (re.sub(r"[^\w.-]", "?", name) for name in names)
    text = "\n".join(filter(None, (" ".join((DENY_KEYWORD, *patterns)), description.login.sshd_config)))
    return replace(description, login=replace(description.login, sshd_config=text))


def deletions(slurm_users: Iterable[str], after: Directory, groups: Collection[str]) -> Iterator[Finding]:
    kept = {"root", *(user.name for user in after.members(*groups))}
    deleted = {name: f"not in {' or '.join(groups)}" for name in sorted(slurm_users) if name not in kept}
    what = "would be deleted from Slurm by the platform's provisioning, with their associations and admin level"
    fix = "Add them to one of those groups, or set slipway_identity.provision_users to false."
    yield from hazards(Id.DELETES_SLURM_USER, what, deleted, fix, destroys_data=True)


def hazards(id: Id, what: str, users: Mapping[str, str], fix: str, destroys_data: bool = False) -> Iterator[Finding]:
    """A hazard for each user, or for many users one that is accepted as `all`."""
    named = {name: f"{shown(name)} ({detail})" for name, detail in users.items()}
    if len(named) > _ONE_BY_ONE:
        reasons = {"all": f"{len(named)} users {what}: {listed(named.values(), _IN_ONE_FINDING)}."}
    else:
        reasons = {name: f"The user {text} {what}." for name, text in named.items()}
    for subject, reason in reasons.items():
        yield hazard(id, "slipway_identity", reason, fix, subject=subject, destroys_data=destroys_data)
