"""SCIM resources with CoreWeave's POSIX attributes, as users and groups."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.objects import Object
from ..._core.users import Directory, DirectoryFault, FaultKind, Group, User, unix_id

USER_SCHEMA = "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser"
GROUP_SCHEMA = "urn:coreweave:params:scim:schemas:core:coreweave:2.0:CoreWeaveGroup"


def directory(users: Sequence[Object], groups: Sequence[Object]) -> Directory:
    read = {resource["id"]: _user(resource) for resource in users}
    found = {id: each for id, each in read.items() if isinstance(each, User)}
    faults = [each for each in read.values() if isinstance(each, DirectoryFault)]
    return Directory.of(found.values(), (_group(resource, found) for resource in groups), faults)


def _map(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _user(resource: Object) -> User | DirectoryFault | None:
    posix, entry = _map(resource.get(USER_SCHEMA)), str(resource.get("userName") or resource["id"])
    name, uid = posix.get("sunkPosixUsername"), unix_id(posix.get("sunkPosixUserId"))
    active = str(resource.get("active")).lower() != "false"
    if not name or uid is None:
        has = {"sunkPosixUsername": name or None, "sunkPosixUserId": uid}
        lacks = "no " + ", ".join(key for key in has if has[key] is None)
        return DirectoryFault(FaultKind.NOT_POSIX, entry, lacks) if active else None
    gid = unix_id(posix.get("sunkPosixGroupId"))
    home, shell = (str(posix.get(key) or "") for key in ("sunkPreferredHomeDirectory", "sunkLoginShell"))
    keys = tuple(map(str, _list(posix.get("sunkSshKeys"))))
    return User(str(name), uid, uid if gid is None else gid, home, shell, keys, active, entry)


def _group(resource: Object, users: Mapping[str, User]) -> Group:
    """A group. Its POSIX attributes are at the top in a CoreWeaveGroup, and nested in a Group."""
    fields = {**resource, **_map(resource.get(GROUP_SCHEMA))}
    title = str(fields.get("displayName") or resource["id"])
    ids = (str(_map(member).get("value")) for member in _list(fields.get("members")))
    members = tuple(sorted({users[id].name for id in ids if id in users}))
    name = str(fields.get("sunkPosixGroupName") or title)
    return Group(name, unix_id(fields.get("sunkPosixGroupId")), members, title)
