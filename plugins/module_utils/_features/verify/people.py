"""Who the probes run as, and the check that the pods know this user."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..._clients.kube.api import in_parallel
from ..._clients.pod_exec import PodExec
from ..._core.findings import Failure, Finding, Id, blocker, note, warning
from ..._core.users import Directory, User, shown
from ..._core.wording import counted
from ..._platforms.base.interface import Daemon
from ..identity import getent
from ..identity.client import Unreachable
from ..identity.lookup import has_directory, listing
from ..identity.pod_users import PodUsers
from .checks import Verdict, inconclusive, skipped
from .evidence import Evidence, once

_USER = "slipway_verify.user"
_IDENTITY = "slipway_identity"
_NOBODY = warning(
    Id.NO_PROBE_USER,
    _USER,
    "No user of the directory is known by name, so the checks run as the pod's own user.",
    "Name one here, or name a login group.",
)


@dataclass(frozen=True)
class Submitter:
    """`seat` runs commands as `user`, and `own` as the container's user."""

    user: User
    seat: PodExec
    own: PodExec


def has_logins(evidence: Evidence) -> bool:
    """A cluster may be meant to have none: with no replicas, or with pods only for groups that have no members."""
    served = evidence.description.login.replicas != 0 and evidence.services(Daemon.LOGIN)
    return bool(evidence.daemon_pods(Daemon.LOGIN) or served)


def front_door(evidence: Evidence) -> PodExec:
    """Where probes are submitted. After a login pod comes a worker, which runs as root and mounts the homes."""
    if has_logins(evidence):
        return evidence.seat(Daemon.LOGIN)
    return next(iter(evidence.worker_seats().values()), None) or evidence.seat(Daemon.CONTROLLER)


@once
def _directory(evidence: Evidence) -> Directory | None:
    with suppress(Unreachable):  # The pods may reach what this machine does not.
        return listing(evidence.cluster)
    return None


@once
def probe_name(evidence: Evidence) -> str | None:
    """None where nobody can be named, or where the pod that submits is not one that knows the directory."""
    access, seat = evidence.desired.access, front_door(evidence)
    if evidence.settings.user or not has_directory(evidence.description.identity):
        return evidence.settings.user
    if not has_logins(evidence) and not access.everywhere:
        return None
    try:
        people = _directory(evidence)
    except Failure:  # The check identity reports it. The pods may still know users.
        people = None
    if not people and not access.login_groups:
        return None
    admitted = (people or PodUsers(seat).directory(access.login_groups)).admitted(access.login_groups)
    if not admitted:
        source = "The directory" if people else str(seat)
        reason = f"{source} knows nobody who may log in (groups: {', '.join(access.login_groups) or 'any'})."
        fix = "Check the groups' members, and in the log of SSSD or nsscache the search base, scope and schema."
        raise Failure(blocker(Id.NO_USERS, _IDENTITY, reason, fix))
    return admitted[0].name


@once
def submitter(evidence: Evidence) -> Submitter:
    seat, name = front_door(evidence), probe_name(evidence)
    own = own_user(seat)
    if name in (None, own.name):
        return Submitter(own, seat, seat)
    if not (found := PodUsers(seat).users([name or ""])):
        raise Failure(_unresolved(name or "", seat, "login" if has_logins(evidence) else "worker"))
    if own.uid:
        reason = f"{seat} runs as {own.name}, who cannot become {found[0].name}."
        raise Failure(blocker(Id.CANNOT_SWITCH_USER, _USER, reason, f"Set this to {own.name}, or run login pods."))
    return Submitter(found[0], seat.as_user(found[0]), seat)


def own_user(seat: PodExec) -> User:
    done = seat.bash('getent passwd "$(id -u)"')
    if user := next(getent.users(done.output), None):
        return user
    reason = f"The container's own user has no name: {done.said}."
    raise Failure(blocker(Id.EXEC_FAILED, str(seat), reason, "Check its image and its securityContext."))


def _unresolved(name: str, seat: PodExec, role: str) -> Finding:
    effects = {
        "login": "cannot log in",
        "controller": "is refused as having no account",
        "worker": "has no name in jobs",
    }
    reason = f"The {role} pod does not know the user {shown(name)}, who therefore {effects[role]}."
    fix = "Look at the log of SSSD or nsscache, and check that this pod mounts their files."
    return blocker(Id.USER_UNRESOLVED, str(seat), reason, fix)


def identity(evidence: Evidence) -> Verdict:
    if not evidence.settings.user and not has_directory(evidence.description.identity):
        return skipped("No directory")
    findings: list[Finding] = []
    try:
        people = _directory(evidence)
    except Failure as failure:
        people, findings = None, list(failure.findings)
    try:
        name = probe_name(evidence)
    except Failure as failure:
        if failure.findings[0].id != Id.NO_USERS:
            raise
        return Verdict("No users", [*findings, *failure.findings])
    if not name:
        return inconclusive("No user to look up", *findings, _NOBODY)
    places = list(_places(evidence))
    answers = in_parallel(lambda place: PodUsers(place[0]).users([name]), places)
    known = {str(seat): found[0] for (seat, _, _), found in zip(places, answers, strict=True) if found}
    findings += [_unresolved(name, seat, role) for seat, role, must in places if must and str(seat) not in known]
    if not known and not findings:
        findings.append(_unresolved(name, places[0][0], places[0][1]))
    if people and name in people.by_name:
        known["the directory"] = people.by_name[name]
    elif people or (not findings and has_directory(evidence.description.identity)):
        why = f"has no user {shown(name)}" if people else "cannot be read from here"
        reason = f"The directory {why}, so only the pods were compared, and they may answer from a cache."
        fix = "Name one of its users, and run from a machine that reaches it."
        findings.append((warning if people else note)(Id.DIRECTORY_NOT_COMPARED, _IDENTITY, reason, fix))
    if len(ids := {f"{user.uid}:{user.gid}": where for where, user in known.items()}) > 1:
        reason = (
            f"{shown(name)} has several UIDs or GIDs: {', '.join(f'{id} in {where}' for id, where in ids.items())}."
        )
        fix = "Remove a local account of that name, or refresh the pod's cache. Files keep the old ID until a chown."
        findings.append(blocker(Id.UID_DIFFERS, _IDENTITY, reason, fix))
    if unasked := [role for seat, role, must in places if not must and str(seat) not in known]:
        reason = (
            f"The {' and '.join(dict.fromkeys(unasked))} pods do not read the directory; jobs carry their user's IDs."
        )
        findings.append(note(Id.IDS_TRAVEL_WITH_JOBS, _IDENTITY, reason, "Set ssh on a group whose jobs need names."))
    return Verdict(f"{name} is {' or '.join(ids) or 'unknown'}, in {counted(len(known), 'place')}", findings)


def _places(evidence: Evidence) -> Iterator[tuple[PodExec, str, bool]]:
    """Each pod to ask, its role, and whether it must know the user."""
    everywhere = evidence.desired.access.everywhere
    if has_logins(evidence):
        yield evidence.seat(Daemon.LOGIN), "login", True
    yield evidence.seat(Daemon.CONTROLLER), "controller", everywhere
    with_ssh = {group.name for group in evidence.description.nodes if group.ssh}
    for group, seat in evidence.worker_seats().items():
        yield seat, "worker", everywhere or group in with_ssh
