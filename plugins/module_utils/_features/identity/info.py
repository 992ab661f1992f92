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
from ..._config.description.reading import outside, read_description, settings
from ..._core.findings import Failure, Finding, Id, as_warning, blocker, require
from ..._core.tree import pruned
from ..._core.users import Directory, Resolver
from ..._engine.gate import connect, require_allowed
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS
from . import faults, ssh_keys
from .client import ReadOptions
from .directory import read_directory

_SECTION = "slipway_identity"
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
    description, unreadable = read_description({"identity": section})
    unreadable = _ours(unreadable)
    found = [*unreadable, *outside(_ours(list(rules.check(description))), unreadable)]
    renamed = (replace(each, path=each.path.removeprefix(f"{_SECTION}.")) for each in found)
    accepted = tuple(require(renamed, options["allow"] or ()))
    resolver = Resolver(options["resolver"] or Resolver.SSSD)
    return DirectoryQuery(description.identity, resolver, tuple(options["login_groups"] or ()), accepted)


def of_description(clients: Clients, variables: Mapping[str, Any], host: str) -> DirectoryQuery:
    description = connect(clients, variables, host, whole=False)
    found = _ours(list(rules.check(description)))
    access = PLATFORMS[description.platform].desired(description, Live()).access
    if _names_secrets(description):
        description, unread = with_secrets(description, Snapshot(clients.kube), clients.hide)
        found += _ours([*unread, *rules.passwords(description)])
    return DirectoryQuery(
        description.identity, access.resolver, access.login_groups, tuple(require_allowed(description, found))
    )


def _names_secrets(description: Description) -> bool:
    return any(
        each.path.startswith(_SECTION) and isinstance(each.setting.type, SecretName) for each in settings(description)
    )


def _ours(findings: list[Finding]) -> list[Finding]:
    return [each for each in findings if each.path.startswith(_SECTION)]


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
    warnings = map(as_warning, found)
    return (*query.findings, *warnings), _values(directory, query.login_groups)


def _values(directory: Directory, login_groups: tuple[str, ...]) -> dict[str, Any]:
    fields = ("name", "uid", "gid", "home", "shell", "active", "entry")
    return {
        "users": [
            {
                **{field: getattr(user, field) for field in fields},
                "ssh_keys": sum(not ssh_keys.fault(key) for key in user.keys),
            }
            for user in directory.users
        ],
        "groups": [{"name": each.name, "gid": each.gid, "members": list(each.members)} for each in directory.groups],
        "admitted": [user.name for user in directory.admitted(login_groups)],
    }
