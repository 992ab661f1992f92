"""Replacing a credential everywhere that it is kept, under the journal."""

from __future__ import annotations

import base64
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..._clients.mysql import DatabaseError
from ..._cluster.context import Cluster
from ..._cluster.daemons.stopping import DAEMONS, check_stopping, start_all, stop_daemons
from ..._cluster.data.database import open_database
from ..._cluster.pods import end_pods
from ..._cluster.preflight import permissions
from ..._config.description.common import SecretKey
from ..._config.schema.scalars import HIDDEN, Credential
from ..._core.findings import Failure, Finding, Id, blocker, note, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig, merge
from ..._engine.journal import Journal
from ..._kubernetes.comparison import essence
from ..._kubernetes.secret import ALPHANUMERIC, SecretKeyRef
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import DatabaseAccess, PersistentState
from ..._resources.reconcile import touch

DATABASE, JWT, SCIM, LDAP = CHOICES = ("database_password", "jwt_key", "scim_token", "ldap_password")

BREAKS = {
    DATABASE: "slurmdbd restarts, and slurmctld holds records back meanwhile. Any other client with this login is"
    " locked out.",
    JWT: "Every REST token stops working. slurmctld, slurmdbd and slurmrestd restart; jobs run on.",
    SCIM: "nsscache restarts. Users and groups stay as they are until it has fetched them with the new token.",
    LDAP: "What reads the directory restarts. Where that is SSSD on the login pods, their SSH sessions end.",
}


class _Rejected(Failure):
    """The server would not take the new password."""


@dataclass(frozen=True)
class Rotation:
    """One value that Secrets hold. `apply` tells its owner the new value, and `restart` are those who read it."""

    name: str
    homes: Sequence[SecretKeyRef]
    given: str | None
    length: int
    restart: Sequence[Daemon]
    apply: Callable[[str], None] | None = None
    nudge: Ref | None = None


def rotations(
    cluster: Cluster, persistent: PersistentState, wanted: Sequence[str], resumed: bool
) -> tuple[list[Rotation], Plan]:
    """Those of `wanted` that the product itself replaces. A directory's credential is the identity role's work."""
    description, found = cluster.description, list(_unsupported(cluster, persistent, wanted))
    chosen: list[Rotation] = []
    if DATABASE in wanted and (access := persistent.database) and not found:
        database = description.database
        homes = _homes(cluster, access.password, database.password_secret)
        given = _given(cluster, access.password, database.password, database.password_secret)
        chosen.append(
            Rotation(DATABASE, homes, given, 32, [Daemon.ACCOUNTING], partial(_set_password, cluster, access))
        )
    if JWT in wanted and persistent.jwt:
        given = _given(cluster, persistent.jwt, description.keys.jwt, description.keys.jwt_secret)
        chosen.append(
            Rotation(JWT, [persistent.jwt], given, 1024, [*DAEMONS, Daemon.REST], nudge=persistent.token_trigger)
        )
    due = [each for each in chosen if resumed or each.given != _value(cluster, each.homes[0])]
    for each in chosen:
        if each not in due:
            reason = f"The description's {each.name} is the one in use."
            found.append(note(Id.NOTHING_TO_ROTATE, "slipway_rotate", reason, "Give it a new value first."))
    if any(dig(cluster.live.get(_ref(cluster, home)), "immutable") for each in due for home in each.homes):
        found += check_stopping(cluster.clients, description)
    changes = tuple(
        Change(Action.UPDATE, _ref(cluster, home), impact=Impact.RESTARTS, detail=f"replaces {home.key}")
        for each in due
        for home in each.homes
    )
    if due:
        remote = DATABASE in wanted and persistent.database and not persistent.database.exec_target
        nudges = [Change(Action.UPDATE, each.nudge) for each in due if each.nudge]
        found += permissions.check(
            cluster, [*changes, *nudges], permissions.HELPER_PODS if remote else permissions.RESTARTS
        )
    return due, Plan(changes, tuple(found))


def breaks(name: str) -> Finding:
    return warning(Id.ROTATION_BREAKS, f"slipway_rotate.{name}", BREAKS[name], "Tell those who depend on it.")


def _unsupported(cluster: Cluster, persistent: PersistentState, wanted: Sequence[str]) -> Iterator[Finding]:
    identity, backend = cluster.description.identity, cluster.desired.backend
    why_not = {
        DATABASE: backend not in ("mariadb", "external")
        and ("The cluster has no database." if backend == "none" else f"The backend {backend} keeps its own password."),
        JWT: not persistent.jwt and "This platform's operator makes the key, and the tokens that it needs from it.",
        SCIM: not identity.scim and "The description has no SCIM directory.",
        LDAP: not (identity.ldap and identity.ldap.bind_dn) and "The description has no LDAP bind.",
    }
    for name in wanted:
        if reason := why_not[name]:
            yield blocker(Id.CANNOT_ROTATE, f"slipway_rotate.{name}", reason, "Leave it out.")


def _homes(cluster: Cluster, used: SecretKeyRef, named: SecretKey | None) -> list[SecretKeyRef]:
    """Also the Secrets that `used` is filled from, or the next `create` would put the old password back."""
    specs = (spec for stage in cluster.desired.stages for spec in stage.secrets if spec.name == used.name)
    sources = [spec.copy[used.key] for spec in specs if used.key in spec.copy]
    theirs = [SecretKeyRef(named.name, named.key or "password")] if named else []
    return list(dict.fromkeys([used, *sources, *theirs]))


def _given(cluster: Cluster, used: SecretKeyRef, value: Credential | None, named: SecretKey | None) -> str | None:
    """The description's value, or None for a random one: a Secret that still has the old value gets a new one."""
    return None if not value or (named and value.value in (HIDDEN, _value(cluster, used))) else value.value


def _ref(cluster: Cluster, home: SecretKeyRef) -> Ref:
    return Ref("v1", "Secret", home.name, home.namespace or cluster.description.namespace)


def _value(cluster: Cluster, home: SecretKeyRef) -> str:
    encoded = dig(cluster.live.get(_ref(cluster, home)), "data", home.key, default="")
    return base64.b64decode(encoded).decode(errors="surrogateescape")


def rotate(cluster: Cluster, journal: Journal, rotation: Rotation) -> None:
    """The new value is in the journal before anything has it, so a killed run cannot lose it."""

    def choose() -> Object:
        value = rotation.given or "".join(secrets.choice(ALPHANUMERIC) for _ in range(rotation.length))
        frames = [
            essence(cluster.live.get(_ref(cluster, home)) or _ref(cluster, home).blank()) for home in rotation.homes
        ]
        return {"value": value, "secrets": frames}

    saved = journal.step(f"{rotation.name}: choose", choose)
    cluster.clients.hide(saved["value"])
    if rotation.apply:
        try:
            journal.step(f"{rotation.name}: set", partial(rotation.apply, saved["value"]))
        except _Rejected:
            journal.close()  # Nothing has the value, so the next run may choose another.
            raise
    for index, (home, frame) in enumerate(zip(rotation.homes, saved["secrets"], strict=True)):
        # The user's own Secret may have been given a newer value since the choice, for the next rotation to take.
        if index == 0 or _holds(cluster, home) in (None, dig(frame, "data", home.key)):
            journal.step(f"{rotation.name}: store {index + 1}", partial(_store, cluster, home, frame, saved["value"]))
    replaced = any(frame.get("immutable") for frame in saved["secrets"])
    journal.step(f"{rotation.name}: restart", partial(_restart, cluster, rotation.restart, replaced))
    if rotation.nudge:
        touch(cluster.clients.kube, rotation.nudge)


def _holds(cluster: Cluster, home: SecretKeyRef) -> object:
    return dig(cluster.clients.kube.get(_ref(cluster, home)), "data", home.key)


def _set_password(cluster: Cluster, access: DatabaseAccess, password: str) -> None:
    with open_database(cluster.clients, cluster.description, access, "rotate") as database:
        renewed = replace(database, password=password.encode())
        with suppress(DatabaseError):
            renewed.server()
            return
        # A usable password has no backslash, so doubling its quotes is enough in every SQL mode.
        new, old = ("'" + each.replace("'", "''") + "'" for each in (password, database.password.decode()))
        maria = "mariadb" in database.server().lower()
        try:
            database.query(
                f"SET PASSWORD = PASSWORD({new});" if maria else f"ALTER USER USER() IDENTIFIED BY {new} REPLACE {old};"
            )
        except DatabaseError as error:
            database.server()  # The old password still works.
            raise _Rejected(*error.findings) from None
        renewed.server()


def _store(cluster: Cluster, home: SecretKeyRef, frame: Object, value: str) -> None:
    kube, ref = cluster.clients.kube, _ref(cluster, home)
    change = {"data": {home.key: base64.b64encode(value.encode(errors="surrogateescape")).decode()}}
    live = kube.get(ref)
    if live and dig(live, "data", home.key) == change["data"][home.key]:
        return
    if live and not live.get("immutable"):
        kube.patch(ref, change)
    else:
        kube.delete(ref)
        kube.create(merge(frame, change))


def _restart(cluster: Cluster, daemons: Sequence[Daemon], at_once: bool) -> None:
    """An operator may do it too, but nothing says when. A pod that starts now reads the new value, or starts again."""
    clients, description = cluster.clients, cluster.description
    if at_once:
        # A kubelet serves an immutable Secret from its cache for as long as any of its pods uses one of that name.
        stop_daemons(clients, description, *DAEMONS)
        start_all(clients, description)
    for exec_target in filter(
        None, (cluster.desired.exec_targets.get(each) for each in daemons if not at_once or each not in DAEMONS)
    ):
        end_pods(clients, description, clients.kube.list("v1", "Pod", description.namespace, exec_target.pods))
