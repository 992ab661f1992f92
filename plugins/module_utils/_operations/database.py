"""Reaches an accounting database, wherever it is."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from .._clients.mysql import Database
from .._clients.shell import Shell
from .._model.description.cluster import Description
from .._model.description.common import tolerations
from .._model.findings import Failure, blocker
from .._model.objects import Ref
from .._model.secret import SecretKeyRef
from .._model.tree import dig
from .._platforms import database_tls, mariadb
from .._platforms.holdings import DatabaseAccess
from .cluster import record
from .cluster.live import Snapshot
from .cluster.pods import CONFINED, helper, running_pod, shell_in
from .cluster.tools import Tools

_CA_FILE = "/tmp/database-ca.crt"


@contextmanager
def open_database(
    tools: Tools, description: Description, access: DatabaseAccess, purpose: str = "database", password: bytes = b""
) -> Iterator[Database]:
    """An external server is reached from a helper pod named for `purpose`, so that is not for check mode.

    `access` is usually `platform.holdings(...).database`. A `password` takes the place of the one that it names.
    """
    password = password or read_password(tools, description, access)
    ca = b"" if access.door else _ca(tools, description, access)
    with _client(tools, description, access, purpose) as shell:
        host = "127.0.0.1" if access.door else access.host
        database = Database(shell, host, access.port, access.user, password, access.name)
        yield database.trusting(ca, _CA_FILE) if ca else database


def read_password(tools: Tools, description: Description, access: DatabaseAccess) -> bytes:
    password = _read_secret(tools, description, access.password, "password")
    tools.hide(password)
    return password


def _read_secret(tools: Tools, description: Description, source: SecretKeyRef, what: str) -> bytes:
    ref = Ref("v1", "Secret", source.name, source.namespace or description.namespace)
    value = base64.b64decode(dig(tools.kube.get(ref), "data", source.key, default="")).rstrip(b"\r\n")
    if not value:
        reason = f"It should hold the database's {what} under the key '{source.key}', and does not."
        raise Failure(blocker("secret-missing", str(ref), reason, f"Put the {what} back."))
    return value


def _ca(tools: Tools, description: Description, access: DatabaseAccess) -> bytes:
    """The description may already name the next database. The one that runs then has its CA in the record."""
    if description.database.host != access.host:
        description = record.last_applied(description, Snapshot(tools.kube)) or description
    if description.database.ca_secret:
        return _read_secret(tools, description, database_tls.ca_source(description), "CA")
    return (description.database.ca or "").encode()


def _client(
    tools: Tools, description: Description, access: DatabaseAccess, purpose: str
) -> AbstractContextManager[Shell]:
    if not access.door:
        return _client_pod(tools, description, purpose)
    if pod := running_pod(tools, description, access.door):
        return nullcontext(shell_in(tools, description, pod, access.door.container))
    reason = f"No pod with the labels {access.door.pods} is running."
    raise Failure(blocker("database-down", f"Database {access.name}", reason, "Look at its pod, then run again."))


def _client_pod(tools: Tools, description: Description, purpose: str) -> AbstractContextManager[Shell]:
    """Placed like slurmdbd, since a firewall may admit only those nodes."""
    images, plane = description.images, description.control_plane
    spec = {
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": mariadb.UID,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "imagePullSecrets": [{"name": name} for name in images.pull_secrets],
        "nodeSelector": plane.node_selector,
        "tolerations": tolerations(plane.tolerations),
    }
    container = {
        "image": images.database or mariadb.IMAGE,
        "imagePullPolicy": images.pull_policy or "IfNotPresent",
        "securityContext": CONFINED,
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "2", "memory": "1Gi"}},
    }
    return helper(tools, description, purpose, spec, container)
