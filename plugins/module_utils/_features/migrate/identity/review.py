"""Both directories side by side before the switch, and the pods beside the new one after it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.waiting import Poll
from ...._core.findings import Failure, Finding, Id, hazard, note
from ...._core.users import Directory, User
from ...._core.wording import listed
from ...._platforms.base.interface import Daemon
from ...identity.lookup import listing, lookup_pod, ready_pod
from ...identity.user_wait import refresh_seconds
from . import comparison


def resolved(cluster: Cluster) -> Directory | None:
    """The directory as the cluster would see it, or None if it cannot be read from here."""
    try:
        directory = listing(cluster)
    except Failure:
        return None
    if not directory:
        return None
    identity, access = cluster.description.identity, cluster.desired.access
    if identity.scim:  # Only the members of the groups that are named get fetched.
        members = directory.members(*access.login_groups, *identity.sudo_groups, *identity.groups)
        fetched = {user.name for user in members}
        directory = replace(directory, users=tuple(u for u in directory.users if u.name in fetched or not u.active))
    return comparison.as_resolved(directory, access)


def admitted(cluster: Cluster, directory: Directory) -> list[User]:
    return directory.admitted(cluster.desired.access.login_groups)


def compare_directories(old: Cluster, new: Cluster) -> Iterator[Finding]:
    if not (after := resolved(new)):
        yield unreadable()
        return
    others = _slurm_users(old)
    if not (before := resolved(old)):
        if not (pod := lookup_pod(old)):
            yield _unverified("The old directory cannot be read from here, and no pod that reads it is ready.")
            return
        access = old.desired.access
        names = {*others, *(user.name for user in admitted(new, after)), *pod.likely_names(access.home_volume)}
        before = pod.directory({*access.login_groups, *(group.name for group in after.groups)}, names)
        reason = f"The old directory cannot be read from here, so its users are those whom the pod {pod.pod} knows."
        fix = "To compare SSH keys too, run where it can be reached."
        yield note(Id.DIRECTORY_FROM_POD, comparison.PATH, reason, fix)
    both = (admitted(old, before), admitted(new, after))
    yield from comparison.compare(before, after, both, others, scim=bool(new.description.identity.scim))


def unreadable() -> Finding:
    return _unverified("The new directory cannot be read from here.")


def _unverified(why: str) -> Finding:
    reason = f"It cannot be said whose UID, GID or home would change. {why}"
    fix = "Run from a machine that reaches the directory, or compare the users yourself."
    return hazard(Id.ACCESS_UNVERIFIED, comparison.PATH, reason, fix)


def _slurm_users(cluster: Cluster) -> set[str]:
    """The users who own jobs or records, whether or not they may log in."""
    names: set[str] = set()
    with suppress(SlurmError):  # The guard of provisioned users says so.
        names.update(cluster.slurm.read(str.split, "squeue", "--all", "--noheader", "--format=%u"))
        if cluster.desired.backend != "none":
            names.update(cluster.slurm.users())
    return names


def compare_pods(cluster: Cluster, directory: Directory) -> list[Finding]:
    """A hazard unless a login pod and slurmctld's come to know every user who may log in."""
    kube, namespace = cluster.clients.kube, cluster.description.namespace
    wanted = admitted(cluster, directory)
    daemons = (Daemon.LOGIN, Daemon.CONTROLLER) if cluster.desired.access.everywhere else (Daemon.LOGIN,)
    exec_targets = [exec_target for daemon in daemons if (exec_target := cluster.desired.exec_targets.get(daemon))]

    def pending() -> str | None:
        # Login can be on and have no pod. Then slurmctld's, which is the last, must answer.
        with_pods = [each for each in exec_targets if kube.list("v1", "Pod", namespace, each.pods)]
        for exec_target in dict.fromkeys([*with_pods, *exec_targets[-1:]]):
            if not (pod := ready_pod(cluster, exec_target)):
                return f"no pod with {exec_target.container} is ready"
            try:
                names = {user.name for user in wanted} - pod.own_names()
                wrong = comparison.mismatches([user for user in wanted if user.name in names], pod.users(names))
            except Failure as failure:
                wrong = [failure.findings[0].reason.rstrip(".")]
            if wrong:
                return f"in the pod {pod.pod}, {listed(wrong, 3)}"
        return None

    seconds = refresh_seconds(cluster)
    if not (missing := Poll(cluster.clients, timeout=seconds).until("the directory's users", pending)):
        return []
    fix = f"Look in the log of {cluster.desired.access.resolver.value}: most often the route, the CA or the schema."
    return [hazard(Id.USERS_UNRESOLVED, comparison.PATH, f"After {seconds} s, {missing}.", fix)]
