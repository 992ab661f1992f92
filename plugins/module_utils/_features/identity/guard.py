"""What a change of directory or of groups would do to the users of a running cluster."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace

from ..._cluster.context import Cluster
from ..._config.description.cluster import Description
from ..._config.description.identity import Identity
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Finding, Id, hazard
from ..._core.objects import secret_bytes
from ..._core.users import Directory
from ..._platforms.base import owned
from ..._platforms.base.access import Access, costs, deletions
from .lookup import has_directory, lookup_pod, slurm_users

_SSSD_KEY = "sssd.conf"


def check(cluster: Cluster, before: Description, listed: Directory | None, compare_users: bool = True) -> list[Finding]:
    """The hazards for users. `listed` is the new directory, if it could be read from here.

    `before` is the description last applied. Unless `compare_users`, nobody's access or IDs are reported on.
    """
    old, new = cluster.platform.desired(before, cluster.live).access, cluster.desired.access
    identity = cluster.description.identity
    moved = _source(before.identity, old) != _source(identity, new) or _all_servers_differ(before.identity, identity)
    moved = moved or (bool(before.identity.sssd) and _own_file_differs(cluster))
    had_users = has_directory(before.identity) and before.login.enabled
    regrouped = (old.login_groups, before.login.enabled) != (new.login_groups, cluster.description.login.enabled)
    provisioned = new.provisions is not None and cluster.desired.backend != "none"
    asks_access = had_users and (moved or regrouped)
    asks_slurm = provisioned and (moved or old.provisions != new.provisions)
    if not asks_access and not asks_slurm:
        return []
    try:
        after = listed or _unlisted(cluster, old, moved)
        # Even unreported, this shows whether the present users can be known.
        changed = _costs(cluster, old, after, moved) if asks_access else ()
        findings = list(changed) if compare_users else []
        return [*findings, *(deletions(slurm_users(cluster), after, new.provisions or ()) if asks_slurm else ())]
    except _Unknown as unknown:
        why = str(unknown)
    except Failure as failure:
        why = failure.findings[0].reason
    reason = f"It cannot be said who would lose their access, their IDs or their Slurm user. {why}"
    fix = "Run from a machine that reaches the directory while the cluster is up, or compare the users yourself."
    return [hazard(Id.ACCESS_UNVERIFIED, "slipway_identity", reason, fix)]


class _Unknown(Exception):
    """The users cannot be compared, for the reason given."""


def _source(identity: Identity, access: Access) -> object:
    """What decides who the users are. Another password, certificate or key attribute does not."""
    ldap = identity.ldap and replace(
        identity.ldap, uri=(), start_tls=True, bind_password=None, bind_password_secret=None, ssh_key_attribute=""
    )
    own_file = identity.sssd_secret or bool(identity.sssd)
    return has_directory(identity) and (ldap, bool(identity.scim), own_file, access.resolver)


def _own_file_differs(cluster: Cluster) -> bool:
    """Whether a given sssd.conf changes in more than comments, passwords and logging. It is never stored."""
    identity = cluster.description.identity
    if not identity.sssd or identity.sssd_secret or identity.sssd.value == HIDDEN:
        return False
    specs = (spec for stage in cluster.desired.stages for spec in stage.secrets if _SSSD_KEY in spec.data)
    for spec in specs:
        stored = secret_bytes(cluster.live.get(owned.secret_ref(cluster.description, spec.name)), _SSSD_KEY)
        if stored and _deciding_lines(stored) != _deciding_lines(spec.data[_SSSD_KEY]):
            return True
    return False


def _deciding_lines(text: bytes) -> list[bytes]:
    lines = (re.sub(rb"\s*=\s*", b"=", line.strip(), count=1) for line in text.removeprefix(BOM_UTF8).splitlines())
    return [line for line in lines if line and not line.startswith((b"#", b";", b"ldap_default_authtok", b"debug_"))]


def _all_servers_differ(before: Identity, after: Identity) -> bool:
    """Whether no server stays. One that stays vouches for its new replicas; others may hold anything."""
    old, new = (
        {uri.partition("//")[2].rstrip("/") for uri in (each.ldap.uri if each.ldap else ())}
        | ({each.scim.url.rstrip("/")} if each.scim and each.scim.url else set())
        for each in (before, after)
    )
    return bool(old and new) and old.isdisjoint(new)


def _unlisted(cluster: Cluster, old: Access, moved: bool) -> Directory:
    if not has_directory(cluster.description.identity):
        return Directory()
    if moved:
        raise _Unknown("The new directory cannot be read from here.")
    new = cluster.desired.access
    return _in_pod(cluster, old, {*old.login_groups, *new.login_groups, *(new.provisions or ())})


def _in_pod(cluster: Cluster, old: Access, groups: set[str], names: tuple[str, ...] = ()) -> Directory:
    if not (pod := lookup_pod(cluster)):
        raise _Unknown("No pod that knows the present users is ready.")
    # A group does not list those whose primary group it is.
    return pod.directory(groups, {*names, *pod.likely_names(old.home_volume)})


def _costs(cluster: Cluster, old: Access, after: Directory, moved: bool) -> Iterator[Finding]:
    admitted = after.admitted(cluster.desired.access.login_groups) if cluster.description.login.enabled else []
    # The old directory may be gone, and its password is not stored, but the pods know its users.
    present = _in_pod(cluster, old, set(old.login_groups), tuple(user.name for user in admitted)) if moved else after
    if moved and not present.admitted(old.login_groups) and _has_had_users(cluster, old):
        raise _Unknown("The pods know none of the present users, and the cluster has homes or Slurm users.")
    return costs(present.admitted(old.login_groups), after, admitted)


def _has_had_users(cluster: Cluster, old: Access) -> bool:
    """Whether there are homes or Slurm users. A pod that restarted after its directory went away knows nobody."""
    pod = lookup_pod(cluster)
    return bool((pod and pod.folders(old.home_volume)) or set(slurm_users(cluster)) - {"root", "slurm"})
