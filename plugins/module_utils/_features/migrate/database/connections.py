"""The two databases of a move, each opened when it is first needed."""

import base64
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from ...._clients.mysql import DatabaseError, SqlDatabase
from ...._cluster.data.database import open_database
from ...._cluster.data.volumes import daemon_pod
from ...._cluster.waiting import until
from ...._config.description.cluster import Description
from ...._kubernetes.pod_spec import secrets_of
from ...._kubernetes.readiness import Target
from ...._platforms.base.interface import Daemon
from ...._platforms.base.persistent_state import DatabaseAccess, DatabaseOwner
from ...._resources.wait import wait_for
from ..phase import PhaseContext
from . import servers
from .catalog_queries import read_catalog
from .copy import Copy
from .previous import place


def owner(description: Description) -> str:
    """The cluster's name in the table that marks a half copy."""
    return f"{description.namespace}/{description.name}"


@dataclass
class Connections:
    """The source and the target. `source_password` is in Base64, and `sessions` closes both."""

    context: PhaseContext
    source_access: DatabaseAccess
    source_password: str
    sessions: ExitStack

    @cached_property
    def source(self) -> SqlDatabase:
        clients, password = self.context.clients, base64.b64decode(self.source_password)
        clients.hide(password)
        opened = open_database(clients, self.context.before, self.source_access, "source", password)
        return self.sessions.enter_context(opened)

    @cached_property
    def target_access(self) -> DatabaseAccess:
        return self.await_target()

    def await_target(self) -> DatabaseAccess:
        """Waits until the new server exists and its pod is ready."""
        clients, description = self.context.clients, self.context.after
        until(clients, description, "the new database", self._pending)
        access = servers.location_of(self.context.new()).access
        assert access
        if access.exec_target:
            pods = Target("v1", "Pod", namespace=description.namespace, labels=access.exec_target.pods)
            wait_for(clients.kube, [pods], description.timeout, clients.progress)
        return access

    def _pending(self) -> str | None:
        location = servers.location_of(cluster := self.context.new())
        if not (access := location.access):
            return "it has not been made"
        # A platform that cannot tell which server slurmdbd uses offers the only one, which is the source.
        may_be_source = location.maker is DatabaseOwner.OPERATOR and place(access) == place(self.source_access)
        if may_be_source and access.password.name not in secrets_of(daemon_pod(cluster, Daemon.ACCOUNTING) or {}):
            return "slurmdbd's pod does not name it, and no other has been made"
        kube, namespace = cluster.clients.kube, cluster.description.namespace
        if access.exec_target and not kube.list("v1", "Pod", namespace, access.exec_target.pods):
            return "it has no pod that takes writes"
        return None

    @cached_property
    def target(self) -> SqlDatabase:
        cluster, access = self.context.new(), self.target_access
        given = None if access.exec_target else cluster.description.database.password
        password = given.value.encode(errors="surrogateescape").rstrip(b"\r\n") if given else b""
        opened = open_database(cluster.clients, cluster.description, access, "target", password)
        database = self.sessions.enter_context(opened)

        def pending() -> str | None:
            try:
                # An operator may start every server read-only, and lift that once it has chosen the primary.
                return "it is read-only" if read_catalog(database).is_on("read_only") else None
            except DatabaseError as error:
                return error.said

        if access.exec_target:
            until(cluster.clients, cluster.description, "the new database", pending)
        return database

    @property
    def are_one(self) -> bool:
        """Whether the target is the source. An operator may answer a change of backend by taking over its server."""
        return place(self.target_access) == place(self.source_access)

    @cached_property
    def copy(self) -> Copy:
        return Copy(self.source, self.target, owner(self.context.after), place(self.target_access))
