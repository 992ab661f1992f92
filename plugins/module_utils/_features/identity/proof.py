"""Waits until the pods know the directory's users. Their probes say nothing of that."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..._cluster.context import Cluster
from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Finding, Id, hazard, note
from ..._core.users import Directory, Resolver, shown
from .lookup import controller_pod, login_pod, worker_pod
from .pod_users import PodUsers

_ID = Id.USERS_UNRESOLVED
# Besides the time between two reads of the directory. nsscache's answer goes through a Secret and the kubelet.
_SECONDS = {Resolver.SSSD: 60, Resolver.NSSCACHE: 240}
_DEFAULT_REFRESH = 60


def prove(cluster: Cluster, listed: Directory | None) -> list[Finding]:
    """With the directory `listed`, one of its users must resolve. Without, a login group must, and a member of it."""
    description, access = cluster.description, cluster.desired.access
    if listed and not listed.always_admitted(access.login_groups):
        return []
    if not listed and not access.login_groups:
        return [_unproven("No login group is named, so there is no name to look up")]
    deadline, poll = time.monotonic() + patience(cluster), Poll(cluster.clients, 0.5, 5.0)
    while pods := list(_pods(cluster)):
        if not (lack := next(filter(None, (_lack(pod, access.login_groups, listed) for pod in pods)), None)):
            return []
        if time.monotonic() >= deadline:
            fix = f"Look in the log of {access.resolver.value}: most often the route, the CA or the schema."
            return [hazard(_ID, "slipway_identity", f"The cluster runs, but {lack}.", fix)]
        poll.sleep(f"Waiting for the directory's users: {lack}")
    return [_unproven("No pod that reads the directory is ready")] if description.login.enabled else []


def patience(cluster: Cluster) -> int:
    """Seconds in which pods should learn of a change."""
    description = cluster.description
    seconds = _SECONDS[cluster.desired.access.resolver] + (description.identity.refresh or _DEFAULT_REFRESH)
    return 0 if _ID in description.allow else min(seconds, description.timeout)


def _unproven(why: str) -> Finding:
    reason = f"{why}, and it is not shown that the directory's users can log in."
    return note(Id.USERS_UNPROVEN, "slipway_identity", reason, "Run 'getent passwd USER' in a login pod.")


def _pods(cluster: Cluster) -> Iterator[PodUsers]:
    """A user whom only the login pod knows can log in, and is then refused by Slurm."""
    finders = (login_pod, controller_pod, worker_pod) if cluster.desired.access.everywhere else (login_pod,)
    return filter(None, (find(cluster) for find in finders))


def _lack(pod: PodUsers, login_groups: tuple[str, ...], listed: Directory | None) -> str | None:
    try:
        lack = _unlike(pod, login_groups, listed) if listed else _empty(pod, login_groups)
    except Failure as failure:
        if failure.findings[0].id in (Id.API_FORBIDDEN, Id.API_UNAUTHORIZED):
            raise
        lack = f"gives no answer ({failure.findings[0].reason.rstrip('.')})"
    return lack and f"the pod {pod.pod} {lack}"


def _unlike(pod: PodUsers, login_groups: tuple[str, ...], listed: Directory) -> str | None:
    # The highest UID is the least likely to belong to an account that the image has too.
    user = max(listed.always_admitted(login_groups), key=lambda each: each.uid)
    if not (found := pod.users({user.name})):
        return f"does not know the user {shown(user.name)}"
    if (found[0].uid, found[0].gid) != (user.uid, user.gid):
        return f"has {shown(user.name)} as {found[0].uid}:{found[0].gid}, and the directory as {user.uid}:{user.gid}"
    names = [group.name for group in map(listed.group, login_groups) if group]
    if names and not Directory.of(found, pod.groups(names)).admitted(names):
        return f"has {shown(user.name)} in no login group"
    return None


def _empty(pod: PodUsers, login_groups: tuple[str, ...]) -> str | None:
    if not (groups := pod.groups(login_groups)):
        return f"does not know the group {' or '.join(map(shown, login_groups))}"
    some = {name for group in groups for name in group.members[:5]}
    return None if pod.users(some) else "knows no member of a login group"
