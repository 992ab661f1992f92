"""Rules between settings that hold on every platform."""

import re
from collections.abc import Iterable, Iterator

from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..schema.scalars import Credential
from . import misplaced
from .cluster import Description
from .common import SecretName
from .reading import settings
from .storage import Volume

_PARTITION_KEYS = {"partitionname": "name", "nodes": "nodes", "default": "default", "maxtime": "max_time"}
_NODE_KEYS = {"nodename": "name", "gres": "gpus", "feature": "features", "features": "features"}
_LINE_KEYS = {"partitionname": "slipway_partitions", "nodename": "slipway_nodes", "nodeset": "slipway_nodes"}
_LINE_END_OR_OUTER_SPACE = r"[\x00-\x1f]|^\s|\s$"


def check(description: Description) -> Iterator[Finding]:
    for rule in (_one_source, _nodes, _partitions, _conf, _volumes, _database, _identity, _login, _charts, passwords):
        yield from rule(description)
    if len(methods := description.upgrade.requeue.methods) > 1:
        yield conflict("slipway_upgrade.requeue", f"It has {' and '.join(methods)}.", "Keep one of them.")


def conflict(path: str, reason: str, fix: str) -> Finding:
    return blocker(Id.CONFLICTING_SETTINGS, path, reason, fix)


def unsupported(path: str, reason: str, fix: str) -> Finding:
    return blocker(Id.UNSUPPORTED_SETTING, path, reason, fix)


def missing(path: str, reason: str, fix: str) -> Finding:
    return blocker(Id.MISSING_SETTING, path, reason, fix)


def _one_source(description: Description) -> Iterator[Finding]:
    for given in settings(description):
        if isinstance(given.setting.type, SecretName):
            inline = given.key.rpartition(".")[2].removesuffix("_secret")
            if getattr(given.owner, inline):
                yield conflict(given.path, f"'{inline}' gives the same thing as a value.", "Keep one of the two.")


def _nodes(description: Description) -> Iterator[Finding]:
    for index, group in enumerate(description.nodes):
        path = f"slipway_nodes[{index}]"
        if group.name == "all":
            yield blocker(Id.RESERVED_NAME, f"{path}.name", "Slurm reads 'all' as every node.", "Rename the group.")
        if not group.gpus and (group.gpu_type or group.gpu_resource != "nvidia.com/gpu"):
            yield missing(f"{path}.gpus", "The group describes GPUs but gives no count.", "Set gpus.")
        yield from _own_keys(group.conf, _NODE_KEYS, f"{path}.conf")


def _partitions(description: Description) -> Iterator[Finding]:
    groups = [group.name for group in description.workers]
    for index, partition in enumerate(description.partitions):
        path = f"slipway_partitions[{index}]"
        if partition.name.upper() == "DEFAULT":
            reason = "Slurm reads 'DEFAULT' as settings for the partitions that follow."
            yield blocker(Id.RESERVED_NAME, f"{path}.name", reason, "Rename the partition.")
        for name in partition.nodes:
            if name not in groups and all(groups):
                fix = f"Name one of: {', '.join(groups)}." if groups else "Add the group to slipway_nodes."
                yield blocker(Id.UNKNOWN_NODE_GROUP, f"{path}.nodes", f"No worker group is named '{name}'.", fix)
        yield from _own_keys(partition.conf, _PARTITION_KEYS, f"{path}.conf")
    if len(defaults := [partition.name for partition in description.partitions if partition.default]) > 1:
        yield conflict("slipway_partitions", f"{' and '.join(defaults)} are each the default.", "Keep one default.")


def _conf(description: Description) -> Iterator[Finding]:
    yield from _own_keys(description.slurm_conf, _LINE_KEYS, "slipway_slurm_conf")
    yield from misplaced.check(description)


def _own_keys(conf: Iterable[str], owners: dict[str, str], path: str) -> Iterator[Finding]:
    for key in conf:
        if owner := owners.get(key.lower()):
            yield conflict(f"{path}.{key}", f"{key} is written from another setting.", f"Use '{owner}' instead.")


def _volumes(description: Description) -> Iterator[Finding]:
    storage, login = description.storage, description.login
    volumes: list[tuple[str, Volume]] = [("slipway_storage.home", storage.home)] if storage.home.claim else []
    for path, mounts in (
        ("slipway_storage.shared", storage.shared),
        ("slipway_login.volumes", login.volumes),
        ("slipway_login.user_pods.volumes", login.user_pods.volumes),
        ("slipway_login.group_pods.volumes", login.group_pods.volumes),
    ):
        volumes += [(f"{path}[{index}]", mount) for index, mount in enumerate(mounts)]
    for path, volume in volumes:
        if volume.claim and (volume.size or volume.storage_class):
            reason = "An existing claim has its own size and class."
            yield conflict(f"{path}.claim", reason, "Keep either claim, or size with storage_class.")
        elif not volume.claim and not volume.size:
            yield missing(f"{path}.size", "The volume has no claim and no size.", "Name a claim, or give a size.")


def _database(description: Description) -> Iterator[Finding]:
    database = description.database
    remote = database.backend in ("external", "slurmdbd")
    if remote and not database.host:
        yield missing("slipway_database.host", f"The backend '{database.backend}' needs a host.", "Set host.")
    if database.backend == "external" and not (database.password or database.password_secret):
        reason = "An external database needs one."
        yield missing("slipway_database.password", reason, "Set password or password_secret.")


def _identity(description: Description) -> Iterator[Finding]:
    identity, path = description.identity, "slipway_identity"
    sources = {"ldap": identity.ldap, "scim": identity.scim, "sssd": identity.sssd or identity.sssd_secret}
    if len(given := [name for name, source in sources.items() if source]) > 1:
        yield conflict(path, f"Users come from one source, and this has {' and '.join(given)}.", "Keep one.")
    if identity.scim and (identity.scim.url or "").lower().startswith("http://"):
        reason = "The token would cross the network in clear text, and others could change the users' keys on the way."
        yield hazard(Id.CLEARTEXT_SCIM, f"{path}.scim.url", reason, "Use https://.")
    if not (ldap := identity.ldap):
        return
    if not ldap.uri:
        yield missing(f"{path}.ldap.uri", "No server is listed.", "List at least one.")
    if bool(ldap.bind_dn) != bool(ldap.bind_password or ldap.bind_password_secret):
        lacking = "bind_password" if ldap.bind_dn else "bind_dn"
        yield missing(f"{path}.ldap.{lacking}", "A bind needs a DN and a password.", "Set both, or neither.")
    if not ldap.start_tls and any(uri.startswith("ldap://") for uri in ldap.uri):
        reason = "Passwords would cross the network in clear text."
        yield hazard(Id.CLEARTEXT_LDAP, f"{path}.ldap.start_tls", reason, "Use ldaps://, or leave start_tls on.")


def _login(description: Description) -> Iterator[Finding]:
    login = description.login
    admitted = {group.name for group in login.groups}
    if not_admitted := [name for name in description.identity.sudo_groups if admitted and name not in admitted]:
        reason = f"Members of {', '.join(not_admitted)} can log in only if they are also in a login group."
        fix = "Add the group to slipway_login.groups if they are not."
        yield warning(Id.SUDO_WITHOUT_LOGIN, "slipway_identity.sudo_groups", reason, fix)


def _charts(description: Description) -> Iterator[Finding]:
    charts = description.charts
    if bool(charts.username) != bool(charts.password or charts.password_secret):
        lacking = "password" if charts.username else "username"
        yield missing(f"slipway_charts.{lacking}", "A login needs a user and a password.", "Set both, or neither.")


def passwords(description: Description) -> Iterator[Finding]:
    """Passwords that the file they go into cannot hold. Checked again once those in Secrets have been read."""
    ldap = description.identity.ldap
    fix = "Choose another password. A Secret made with 'echo' or from a file often ends in a line end."
    if _has(description.database.password, r'[#\\\s]|^"'):
        reason = "slurmdbd.conf cannot hold a password with '#', '\\', a space, a line end or a leading quote."
        yield blocker(Id.UNUSABLE_PASSWORD, "slipway_database.password", reason, fix)
    if _has(description.control_plane.job_comp_password, _LINE_END_OR_OUTER_SPACE):
        reason = "Slurm cannot read a password with a line end, or with a space at either end."
        yield blocker(Id.UNUSABLE_PASSWORD, "slipway_control_plane.job_comp_password", reason, fix)
    if ldap and _has(ldap.bind_password, _LINE_END_OR_OUTER_SPACE):
        reason = "A configuration file cannot hold a password with a line end, or with a space at either end."
        yield blocker(Id.UNUSABLE_PASSWORD, "slipway_identity.ldap.bind_password", reason, fix)


def _has(password: Credential | None, pattern: str) -> bool:
    return bool(password and re.search(pattern, password.value))
