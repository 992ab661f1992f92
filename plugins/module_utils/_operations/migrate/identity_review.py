"""Both directories side by side before the switch, and the pods beside the new one after it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..._clients.slurm import SlurmError
from ..._model.directory import moving
from ..._model.directory.people import Directory, User
from ..._model.findings import Failure, Finding, hazard, note
from ..._model.wording import listed
from ..._platforms.interface import Daemon
from ..cluster.polling import until
from ..cluster.survey import Survey
from ..identity.lookup import listing, ready_pod, witness
from ..identity.proof import patience


def resolved(seen: Survey) -> Directory | None:
    """The directory as the cluster would see it, or None if it cannot be read from here."""
    try:
        directory = listing(seen)
    except Failure:
        return None
    if not directory:
        return None
    identity, access = seen.description.identity, seen.desired.access
    if identity.scim:  # Only the members of the groups that are named get fetched.
        fetched = {
            user.name for user in directory.members(*access.login_groups, *identity.sudo_groups, *identity.groups)
        }
        directory = replace(directory, users=tuple(u for u in directory.users if u.name in fetched or not u.active))
    return moving.as_resolved(directory, access)


def admitted(seen: Survey, directory: Directory) -> list[User]:
    return directory.admitted(seen.desired.access.login_groups)


def compare_directories(old: Survey, new: Survey) -> Iterator[Finding]:
    if not (after := resolved(new)):
        yield unreadable()
        return
    others = _slurm_users(old)
    if not (before := resolved(old)):
        if not (pod := witness(old)):
            yield _unverified("The old directory cannot be read from here, and no pod that reads it is ready.")
            return
        access = old.desired.access
        names = {*others, *(user.name for user in admitted(new, after)), *pod.likely_names(access.home_volume)}
        before = pod.directory({*access.login_groups, *(group.name for group in after.groups)}, names)
        reason = f"The old directory cannot be read from here, so its users are those whom the pod {pod.pod} knows."
        yield note("directory-from-pod", moving.PATH, reason, "To compare SSH keys too, run where it can be reached.")
    both = (admitted(old, before), admitted(new, after))
    yield from moving.compare(before, after, both, others, scim=bool(new.description.identity.scim))


def unreadable() -> Finding:
    return _unverified("The new directory cannot be read from here.")


def _unverified(why: str) -> Finding:
    reason = f"It cannot be said whose UID, GID or home would change. {why}"
    fix = "Run from a machine that reaches the directory, or compare the users yourself."
    return hazard("access-unverified", moving.PATH, reason, fix)


def _slurm_users(seen: Survey) -> set[str]:
    """They own jobs or records, whether or not they may log in."""
    names: set[str] = set()
    with suppress(SlurmError):  # The guard of provisioned users says so.
        names.update(seen.slurm.run("squeue", "--all", "--noheader", "--format=%u").split())
        if seen.desired.backend != "none":
            names.update(seen.slurm.run("sacctmgr", "-nP", "show", "users", "format=User").split())
    return names


def compare_pods(seen: Survey, directory: Directory) -> list[Finding]:
    """Every user who may log in, in a login pod and in slurmctld's."""
    wanted = admitted(seen, directory)
    daemons = (Daemon.LOGIN, Daemon.CONTROLLER) if seen.desired.access.everywhere else (Daemon.LOGIN,)
    doors = [door for daemon in daemons if (door := seen.desired.doors.get(daemon))]

    def lacks() -> str | None:
        # Login can be on and have no pod. Then slurmctld's, which is the last, must answer.
        manned = [door for door in doors if seen.tools.kube.list("v1", "Pod", seen.description.namespace, door.pods)]
        for door in dict.fromkeys([*manned, *doors[-1:]]):
            if not (pod := ready_pod(seen, door)):
                return f"no pod with {door.container} is ready"
            try:
                names = {user.name for user in wanted} - pod.own_names()
                wrong = moving.mismatches([user for user in wanted if user.name in names], pod.users(names))
            except Failure as failure:
                wrong = [failure.findings[0].reason.rstrip(".")]
            if wrong:
                return f"in the pod {pod.pod}, {listed(wrong, 3)}"
        return None

    try:
        until(seen.tools, replace(seen.description, timeout=patience(seen)), "the directory's users", lacks)
    except Failure as failure:
        if failure.findings[0].id != "wait-timeout":
            raise
        fix = f"Look in the log of {seen.desired.access.resolver.value}: most often the route, the CA or the schema."
        return [hazard("users-unresolved", moving.PATH, failure.findings[0].reason, fix)]
    return []
