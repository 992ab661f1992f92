"""Where a cluster's users can be looked up: in the directory from this machine, or else in one of its pods."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..._clients.pod_exec import PodExec, find_pod
from ..._cluster.context import Cluster
from ..._config.description.identity import Identity, Ldap
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Id, blocker
from ..._core.users import Directory, DirectoryFault, FaultKind, Resolver
from ..._platforms.base.interface import Daemon, ExecTarget
from . import ldap_entries, scim_resources
from .client import DirectoryUnreachable, ReadOptions
from .pod_users import PodUsers


def directory_with(cluster: Cluster, groups: Collection[str]) -> Directory:
    """A directory with at least these groups and their members. A pod's does not say who is deactivated."""
    with suppress(DirectoryUnreachable):
        if directory := listing(cluster):
            return directory
    if pod := lookup_pod(cluster):
        # A group does not list those whose primary group it is, and pruning would delete them.
        return pod.directory(groups, {*slurm_users(cluster), *pod.likely_names(cluster.desired.access.home_volume)})
    reason = "The directory cannot be read from here, and no pod that reads it is running."
    fix = "Run from a machine that reaches the directory, or when a login pod is ready."
    raise Failure(blocker(Id.DIRECTORY_UNREACHABLE, "slipway_identity", reason, fix))


def slurm_users(cluster: Cluster) -> list[str]:
    if not cluster.installed or cluster.installed.backend == "none":
        return []
    return cluster.slurm.users()


def has_directory(identity: Identity) -> bool:
    return bool(identity.ldap or identity.scim or identity.sssd or identity.sssd_secret)


def listing(cluster: Cluster) -> Directory | None:
    """The directory, read from here. None without its address or credentials, which are never stored."""
    identity = cluster.description.identity
    credentials = (identity.ldap and identity.ldap.bind_password, identity.scim and identity.scim.token)
    if HIDDEN in (identity.ca, *(each.value for each in credentials if each)):
        return None
    return read_directory(identity, cluster.desired.access.resolver, ReadOptions(clock=cluster.clients.clock))


def read_directory(identity: Identity, resolver: Resolver, options: ReadOptions) -> Directory | None:
    """The whole directory as the cluster would see it. Raises `DirectoryUnreachable` if no connection can be made.

    `identity` has its Secrets read. None means that it gives no address to read: it has no directory, an sssd.conf of
    the user's own, or a SCIM server that only the provider knows.
    """
    if identity.ldap:
        return _from_ldap(identity.ldap, identity.ca, resolver, options)
    if identity.scim and identity.scim.url and identity.scim.token:
        from . import scim

        return scim_resources.directory(*scim.read(identity.scim.url, identity.scim.token.value, identity.ca, options))
    return None


def _from_ldap(settings: Ldap, ca: str | None, resolver: Resolver, options: ReadOptions) -> Directory:
    from . import ldap

    listing = ldap.read(settings, ca, ldap_entries.searches(settings), options)
    users, groups = listing.entries
    found = ldap_entries.directory(settings, resolver, users, groups, int(options.clock.now().timestamp()))
    skipped = (DirectoryFault(FaultKind.SERVER_DOWN, uri, why) for uri, why in listing.skipped.items())
    return replace(found, faults=(*found.faults, *skipped))


def lookup_pod(cluster: Cluster) -> PodUsers | None:
    """A pod that resolves the directory's users."""
    return login_pod(cluster) or (controller_pod(cluster) if cluster.desired.access.everywhere else None)


def login_pod(cluster: Cluster) -> PodUsers | None:
    return ready_pod(cluster, cluster.desired.exec_targets.get(Daemon.LOGIN))


def controller_pod(cluster: Cluster) -> PodUsers | None:
    return ready_pod(cluster, cluster.desired.exec_targets.get(Daemon.CONTROLLER))


def worker_pod(cluster: Cluster) -> PodUsers | None:
    pods = (ready_pod(cluster, ExecTarget(group.pods, group.container)) for group in cluster.desired.workers)
    return next(filter(None, pods), None)


def ready_pod(cluster: Cluster, exec_target: ExecTarget | None) -> PodUsers | None:
    kube, namespace = cluster.clients.kube, cluster.description.namespace
    if exec_target and (pod := find_pod(kube, namespace, exec_target.pods, exec_target.container, ready=True)):
        return PodUsers(PodExec(kube, namespace, pod["metadata"]["name"], exec_target.container))
    return None
