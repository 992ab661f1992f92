"""The steps that replace one credential everywhere that it is kept."""

import base64
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ..._clients.mysql import DatabaseError
from ..._cluster.context import Cluster
from ..._cluster.daemons.stopping import DAEMONS, start_all, stop_daemons
from ..._cluster.data.database import open_database
from ..._cluster.pods import end_pods
from ..._core.findings import Failure
from ..._core.objects import Object
from ..._core.plan import Plan
from ..._core.tree import dig, merge
from ..._engine.operation import Rollback, Step
from ..._engine.run import Run
from ..._kubernetes.comparison import without_server_fields
from ..._kubernetes.secret import ALPHANUMERIC
from ..._platforms.base.persistent_state import DatabaseAccess
from ..._resources.wait import touch
from .credentials import CHOICES, Rotation, secret_change, secret_ref


class PasswordRejected(Failure):
    """The server would not take the new password, and still takes the old one."""


# Nothing has the value, so the journal goes, and the next run may choose another.
_FORGET_VALUE = Rollback((), applies=lambda run, cause: isinstance(cause, PasswordRejected))


def rotation_steps(cluster: Cluster, rotation: Rotation, done: Mapping[str, Any]) -> Iterator[Step]:
    """The steps of one rotation. The value is in the journal before anything has it, so no kill can lose it."""
    name, choice = rotation.name, _choice(rotation.name)
    if choice in done:
        cluster.clients.hide(done[choice]["value"])
    yield Step(choice, lambda run: _choose(cluster, rotation))
    if access := rotation.database:
        step = Step(f"{name}: set", lambda run: set_password(cluster, access, run.saved[choice]["value"]))
        yield replace(step, rollback=_FORGET_VALUE)
    for index, location in enumerate(rotation.locations):
        store, due = (partial(each, cluster, rotation, index) for each in (_store, _is_unchanged))
        plan = Plan((secret_change(cluster, location),))
        yield Step(f"{name}: store {index + 1}", store, plan, when=due if index else None)
    yield Step(f"{name}: restart", partial(_restart, cluster, rotation))
    if trigger := rotation.trigger:
        yield Step(f"{name}: trigger", lambda run: touch(cluster.clients.kube, trigger), journaled=False)


def saved_secrets(done: Mapping[str, Any]) -> list[Object]:
    """The Secrets as they were before an unfinished rotation."""
    return [secret for name in CHOICES for secret in dig(done, _choice(name), "secrets", default=[])]


def _choice(name: str) -> str:
    return f"{name}: choose"


def _choose(cluster: Cluster, rotation: Rotation) -> Object:
    value = rotation.given or "".join(secrets.choice(ALPHANUMERIC) for _ in range(rotation.length))
    cluster.clients.hide(value)
    refs = (secret_ref(cluster, location) for location in rotation.locations)
    return {"value": value, "secrets": [without_server_fields(cluster.live.get(ref) or ref.blank()) for ref in refs]}


def set_password(cluster: Cluster, access: DatabaseAccess, password: str) -> None:
    """Gives slurmdbd's login this password, unless it has it already."""
    with open_database(cluster.clients, cluster.description, access, "rotate") as database:
        renewed = replace(database, password=password.encode())
        with suppress(DatabaseError):
            renewed.server()
            return
        # A usable password has no backslash, so doubling its quotes is enough in every SQL mode.
        new, old = ("'" + each.replace("'", "''") + "'" for each in (password, database.password.decode()))
        maria = "mariadb" in database.server().lower()
        sql = f"SET PASSWORD = PASSWORD({new});" if maria else f"ALTER USER USER() IDENTIFIED BY {new} REPLACE {old};"
        try:
            database.query(sql)
        except DatabaseError as error:
            database.server()  # The old password still works.
            raise PasswordRejected(*error.findings) from None
        renewed.server()


def _is_unchanged(cluster: Cluster, rotation: Rotation, index: int, run: Run) -> bool:
    """Whether the Secret has no newer value, which the user may have given it for the next rotation to take."""
    location, before = rotation.locations[index], run.saved[_choice(rotation.name)]["secrets"][index]
    now = cluster.clients.kube.get(secret_ref(cluster, location))
    return dig(now, "data", location.key) in (None, dig(before, "data", location.key))


def _store(cluster: Cluster, rotation: Rotation, index: int, run: Run) -> None:
    location, chosen = rotation.locations[index], run.saved[_choice(rotation.name)]
    kube, ref = cluster.clients.kube, secret_ref(cluster, location)
    encoded = base64.b64encode(chosen["value"].encode(errors="surrogateescape")).decode()
    live, change = kube.get(ref), {"data": {location.key: encoded}}
    if dig(live, "data", location.key) == encoded:
        return
    if live and not live.get("immutable"):
        kube.patch(ref, change)
    else:
        kube.delete(ref)
        kube.create(merge(chosen["secrets"][index], change))


def _restart(cluster: Cluster, rotation: Rotation, run: Run) -> None:
    """Restarts the daemons that read the value. An operator may do it too, but nothing says when."""
    clients, description, daemons = cluster.clients, cluster.description, rotation.readers
    if any(secret.get("immutable") for secret in run.saved[_choice(rotation.name)]["secrets"]):
        # A kubelet serves an immutable Secret from its cache for as long as any of its pods uses one of that name.
        stop_daemons(clients, description, *DAEMONS)
        start_all(clients, description)
        daemons = [each for each in daemons if each not in DAEMONS]
    for exec_target in filter(None, map(cluster.desired.exec_targets.get, daemons)):
        end_pods(clients, description, clients.kube.list("v1", "Pod", description.namespace, exec_target.pods))
