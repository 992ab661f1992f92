"""Waits until the pods know the directory's users. Their probes say nothing of that."""

from collections.abc import Iterator

from ..._clients.kube.errors import Forbidden, Unauthorized
from ..._cluster.context import Cluster
from ..._cluster.waiting import Poll
from ..._core.findings import Failure, Finding, Id, blockers, hazard, note
from ..._core.users import Directory, Resolver, shown
from ..._engine.gate import allowed
from .lookup import controller_pod, login_pod, worker_pod
from .pod_users import PodUsers

# Besides the time between two reads of the directory. nsscache's answer goes through a Secret and the kubelet.
_SECONDS = {Resolver.SSSD: 60, Resolver.NSSCACHE: 240}
_DEFAULT_REFRESH = 60


def wait_for_users(cluster: Cluster, listed: Directory | None) -> list[Finding]:
    """Waits until a user of `listed` resolves, or without it a login group and one of its members."""
    description, access = cluster.description, cluster.desired.access
    if listed and not listed.always_admitted(access.login_groups):
        return []
    if not listed and not access.login_groups:
        return [_unproven("No login group is named, so there is no name to look up")]
    limit, poll = refresh_seconds(cluster), Poll(cluster.clients, 0.5, 5.0)
    while pods := list(_pods(cluster)):
        if not (pending := next(filter(None, (_pending(pod, access.login_groups, listed) for pod in pods)), None)):
            return []
        if poll.elapsed >= limit:
            return [_unresolved(cluster, pending)]
        poll.sleep(f"Waiting for the directory's users: {pending}")
    return [_unproven("No pod that reads the directory is ready")] if description.login.enabled else []


def refresh_seconds(cluster: Cluster) -> int:
    """Seconds in which pods should learn of a change. None are spent if unresolved users are accepted."""
    description = cluster.description
    seconds = _SECONDS[cluster.desired.access.resolver] + (description.identity.refresh or _DEFAULT_REFRESH)
    return min(seconds, description.timeout) if blockers(allowed(description, [_unresolved(cluster, "")])) else 0


def _unresolved(cluster: Cluster, why: str) -> Finding:
    fix = f"Look in the log of {cluster.desired.access.resolver.value}: most often the route, the CA or the schema."
    return hazard(Id.USERS_UNRESOLVED, "slipway_identity", f"The cluster runs, but {why}.", fix)


def _unproven(why: str) -> Finding:
    reason = f"{why}, and it is not shown that the directory's users can log in."
    return note(Id.USERS_UNPROVEN, "slipway_identity", reason, "Run 'getent passwd USER' in a login pod.")


def _pods(cluster: Cluster) -> Iterator[PodUsers]:
    """The pods that must know the users. One whom only the login pod knows is refused by Slurm."""
    finders = (login_pod, controller_pod, worker_pod) if cluster.desired.access.everywhere else (login_pod,)
    return filter(None, (find(cluster) for find in finders))


def _pending(pod: PodUsers, login_groups: tuple[str, ...], listed: Directory | None) -> str | None:
    try:
        pending = _difference(pod, login_groups, listed) if listed else _without_members(pod, login_groups)
    except (Forbidden, Unauthorized):
        raise
    except Failure as failure:
        pending = f"gives no answer ({failure.findings[0].reason.rstrip('.')})"
    return pending and f"the pod {pod.pod} {pending}"


def _difference(pod: PodUsers, login_groups: tuple[str, ...], listed: Directory) -> str | None:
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


def _without_members(pod: PodUsers, login_groups: tuple[str, ...]) -> str | None:
    if not (groups := pod.groups(login_groups)):
        return f"does not know the group {' or '.join(map(shown, login_groups))}"
    some = {name for group in groups for name in group.members[:5]}
    return None if pod.users(some) else "knows no member of a login group"
