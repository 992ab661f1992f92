"""A directory's users, groups and faults, for a task that asks for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.description import with_secrets
from ..._cluster.live import Snapshot
from ..._config.description import rules
from ..._config.description.cluster import Description
from ..._config.description.common import SecretName
from ..._config.description.identity import Identity
from ..._config.description.login import Login
from ..._config.description.reading import outside, read_description, settings
from ..._core.findings import Failure, Finding, Id, as_warning, blocker, require
from ..._core.tree import pruned
from ..._core.users import Directory, Resolver, User
from ..._engine.gate import connect, require_allowed
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS
from . import faults, ssh_keys
from .client import ReadOptions
from .lookup import read_directory

_SECTION = "slipway_identity"
_PLACEHOLDERS = {"platform": "none", "version": "0.0.0", "name": "unnamed"}
_LONGEST_TIMEOUT, _MOST_RETRIES = 3600, 20


@dataclass(frozen=True)
class DirectoryQuery:
    """Which directory to read, and how. `findings` are those about these settings."""

    identity: Identity
    resolver: Resolver
    login_groups: tuple[str, ...]
    findings: tuple[Finding, ...]


def of_options(options: Mapping[str, Any]) -> DirectoryQuery:
    """The query of a task's options, read as a description's identity section so that the same rules hold."""
    section = pruned({name: options[name] for name in ("ldap", "scim", "ca")})
    description, unreadable = read_description({**_PLACEHOLDERS, "identity": section})
    found = [*unreadable, *outside(rules.check(description), unreadable)]
    renamed = (replace(each, path=each.path.removeprefix(f"{_SECTION}.")) for each in found)
    accepted = tuple(require(renamed, options["allow"] or ()))
    resolver = Resolver(options["resolver"] or Resolver.SSSD)
    return DirectoryQuery(description.identity, resolver, tuple(options["login_groups"] or ()), accepted)


def of_description(clients: Clients, variables: Mapping[str, Any], host: str) -> DirectoryQuery:
    whole = connect(clients, variables, host, whole=False)
    access = PLATFORMS[whole.platform].desired(whole, Live()).access
    # Only what bears on the directory, since a fault or a missing Secret elsewhere does not matter here.
    blank = Description(platform=whole.platform, version=whole.version, name=whole.name, namespace=whole.namespace)
    description = replace(blank, identity=whole.identity, login=Login(groups=whole.login.groups))
    found = list(rules.check(description))
    if any(isinstance(each.setting.type, SecretName) for each in settings(description)):
        description, unread = with_secrets(description, Snapshot(clients.kube), clients.hide)
        found += [*unread, *rules.passwords(description)]
    accepted = tuple(require_allowed(whole, found))
    return DirectoryQuery(description.identity, access.resolver, access.login_groups, accepted)


def answer(query: DirectoryQuery, options: ReadOptions) -> tuple[tuple[Finding, ...], dict[str, Any]]:
    """The findings and return values. Faults in entries are warnings: the listing that was asked for is whole."""
    if not (1 <= options.timeout <= _LONGEST_TIMEOUT and 0 <= options.retries <= _MOST_RETRIES):
        fix = f"Give a timeout from 1 to {_LONGEST_TIMEOUT}, and retries from 0 to {_MOST_RETRIES}."
        raise Failure(blocker(Id.INVALID_ARGUMENT, "arguments", "The timeout or the retries are out of range.", fix))
    identity = query.identity
    if not (directory := read_directory(identity, query.resolver, options)):
        reason = "The description gives no directory's address and credentials."
        raise Failure(blocker(Id.MISSING_SETTING, _SECTION, reason, "Set ldap, or scim with its url and token."))
    found = faults.review(directory, query.login_groups, (*identity.sudo_groups, *identity.groups))
    return (*query.findings, *map(as_warning, found)), _values(directory, query.login_groups)


def _user(user: User) -> dict[str, Any]:
    fields = {name: getattr(user, name) for name in ("name", "uid", "gid", "home", "shell", "active", "entry")}
    return {**fields, "ssh_keys": sum(not ssh_keys.fault(key) for key in user.keys)}


def _values(directory: Directory, login_groups: tuple[str, ...]) -> dict[str, Any]:
    return {
        "users": [_user(each) for each in directory.users],
        "groups": [{"name": each.name, "gid": each.gid, "members": list(each.members)} for each in directory.groups],
        "admitted": [user.name for user in directory.admitted(login_groups)],
    }
