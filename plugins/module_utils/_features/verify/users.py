"""Who the probes run as, and the check that the pods know this user."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..._clients.kube.api import in_parallel
from ..._clients.pod_exec import PodExec
from ..._core.findings import Failure, Finding, Id, blocker, note, warning
from ..._core.users import Directory, User, shown
from ..._core.wording import counted
from ..._platforms.base.interface import Daemon
from ..identity.client import DirectoryUnreachable
from ..identity.lookup import has_directory, listing
from ..identity.pod_users import PodUsers, parse_passwd
from .context import CheckContext, once
from .verdict import Verdict, inconclusive, skipped

_USER = "slipway_verify.user"
_IDENTITY = "slipway_identity"
_NOBODY = warning(
    Id.NO_PROBE_USER,
    _USER,
    "No user of the directory is known by name, so the checks run as the pod's own user.",
    "Name one here, or name a login group.",
)


class _NoUsers(Failure):
    """Nobody may log in."""


@dataclass(frozen=True)
class Submitter:
    """Who submits probes. `shell` runs commands as `user`, and `own_shell` as the container's user."""

    user: User
    shell: PodExec
    own_shell: PodExec


def has_logins(context: CheckContext) -> bool:
    """Whether there should be login pods. There are none with no replicas, or only for groups without members."""
    served = context.description.login.replicas != 0 and context.services(Daemon.LOGIN)
    return bool(context.daemon_pods(Daemon.LOGIN) or served)


def _submit_host(context: CheckContext) -> PodExec:
    """Where probes are submitted. After a login pod comes a worker, which runs as root and mounts the homes."""
    if has_logins(context):
        return context.shell(Daemon.LOGIN)
    return next(iter(context.worker_shells().values()), None) or context.shell(Daemon.CONTROLLER)


@once
def _directory(context: CheckContext) -> Directory | None:
    with suppress(DirectoryUnreachable):  # The pods may reach what this machine does not.
        return listing(context.cluster)
    return None


@once
def probe_name(context: CheckContext) -> str | None:
    """The probes' user. None where nobody can be named, or the submitting pod does not know the directory."""
    access, shell = context.desired.access, _submit_host(context)
    if context.settings.user or not has_directory(context.description.identity):
        return context.settings.user
    if not has_logins(context) and not access.everywhere:
        return None
    try:
        directory = _directory(context)
    except Failure:  # The check identity reports it. The pods may still know users.
        directory = None
    if not directory and not access.login_groups:
        return None
    admitted = (directory or PodUsers(shell).directory(access.login_groups)).admitted(access.login_groups)
    if not admitted:
        source = "The directory" if directory else str(shell)
        reason = f"{source} knows nobody who may log in (groups: {', '.join(access.login_groups) or 'any'})."
        fix = "Check the groups' members, and in the log of SSSD or nsscache the search base, scope and schema."
        raise _NoUsers(blocker(Id.NO_USERS, _IDENTITY, reason, fix))
    return admitted[0].name


@once
def submitter(context: CheckContext) -> Submitter:
    shell, name = _submit_host(context), probe_name(context)
    own = own_user(shell)
    if name is None or name == own.name:
        return Submitter(own, shell, shell)
    if not (found := PodUsers(shell).users([name])):
        raise Failure(_unresolved(name, shell, "login" if has_logins(context) else "worker"))
    if own.uid:
        reason = f"{shell} runs as {own.name}, who cannot become {found[0].name}."
        raise Failure(blocker(Id.CANNOT_SWITCH_USER, _USER, reason, f"Set this to {own.name}, or run login pods."))
    return Submitter(found[0], shell.as_user(found[0]), shell)


def own_user(shell: PodExec) -> User:
    done = shell.bash('getent passwd "$(id -u)"')
    if user := next(parse_passwd(done.output), None):
        return user
    reason = f"The container's own user has no name: {done.said}."
    raise Failure(blocker(Id.EXEC_FAILED, str(shell), reason, "Check its image and its securityContext."))


def _unresolved(name: str, shell: PodExec, role: str) -> Finding:
    effects = {
        "login": "cannot log in",
        "controller": "is refused as having no account",
        "worker": "has no name in jobs",
    }
    reason = f"The {role} pod does not know the user {shown(name)}, who therefore {effects[role]}."
    fix = "Look at the log of SSSD or nsscache, and check that this pod mounts their files."
    return blocker(Id.USER_UNRESOLVED, str(shell), reason, fix)


def identity(context: CheckContext) -> Verdict:
    if not context.settings.user and not has_directory(context.description.identity):
        return skipped("No directory")
    findings: list[Finding] = []
    try:
        directory = _directory(context)
    except Failure as failure:
        directory, findings = None, list(failure.findings)
    try:
        name = probe_name(context)
    except _NoUsers as failure:
        return Verdict("No users", [*findings, *failure.findings])
    if not name:
        return inconclusive("No user to look up", *findings, _NOBODY)
    places = list(_places(context))
    answers = in_parallel(lambda place: PodUsers(place[0]).users([name]), places)
    known = {str(shell): found[0] for (shell, _, _), found in zip(places, answers, strict=True) if found}
    findings += [_unresolved(name, shell, role) for shell, role, must in places if must and str(shell) not in known]
    if not known and not findings:
        findings.append(_unresolved(name, places[0][0], places[0][1]))
    if directory and name in directory.by_name:
        known["the directory"] = directory.by_name[name]
    elif directory or (not findings and has_directory(context.description.identity)):
        why = f"has no user {shown(name)}" if directory else "cannot be read from here"
        reason = f"The directory {why}, so only the pods were compared, and they may answer from a cache."
        fix = "Name one of its users, and run from a machine that reaches it."
        findings.append((warning if directory else note)(Id.DIRECTORY_NOT_COMPARED, _IDENTITY, reason, fix))
    if len(ids := {f"{user.uid}:{user.gid}": where for where, user in known.items()}) > 1:
        which = ", ".join(f"{id} in {where}" for id, where in ids.items())
        reason = f"{shown(name)} has several UIDs or GIDs: {which}."
        fix = "Remove a local account of that name, or refresh the pod's cache. Files keep the old ID until a chown."
        findings.append(blocker(Id.UID_DIFFERS, _IDENTITY, reason, fix))
    if unasked := [role for shell, role, must in places if not must and str(shell) not in known]:
        roles = " and ".join(dict.fromkeys(unasked))
        reason = f"The {roles} pods do not read the directory; jobs carry their user's IDs."
        findings.append(note(Id.IDS_TRAVEL_WITH_JOBS, _IDENTITY, reason, "Set ssh on a group whose jobs need names."))
    return Verdict(f"{name} is {' or '.join(ids) or 'unknown'}, in {counted(len(known), 'place')}", findings)


def _places(context: CheckContext) -> Iterator[tuple[PodExec, str, bool]]:
    """Each pod to ask, its role, and whether it must know the user."""
    everywhere = context.desired.access.everywhere
    if has_logins(context):
        yield context.shell(Daemon.LOGIN), "login", True
    yield context.shell(Daemon.CONTROLLER), "controller", everywhere
    with_ssh = {group.name for group in context.description.nodes if group.ssh}
    for group, shell in context.worker_shells().items():
        yield shell, "worker", everywhere or group in with_ssh
