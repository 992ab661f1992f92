"""Reaches an accounting database, wherever it is."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ..._clients.mysql import SqlDatabase
from ..._clients.pod_exec import PodExec
from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Ref, secret_bytes
from ..._kubernetes.secret import SecretKeyRef
from ..._platforms.base import database_tls, mariadb
from ..._platforms.base.persistent_state import DatabaseAccess
from .. import last_applied
from ..clients import Clients
from ..live import Snapshot
from ..pods import CONFINED, NON_ROOT, helper, running_pod, shell_in

_CA_FILE = "/tmp/database-ca.crt"


@contextmanager
def open_database(
    clients: Clients, description: Description, access: DatabaseAccess, purpose: str = "database", password: bytes = b""
) -> Iterator[SqlDatabase]:
    """Opens a client for the database. A `password` takes the place of the one that `access` names.

    An external server is reached from a helper pod named for `purpose`, so that is not for check mode.
    """
    password = password or read_password(clients, description, access)
    client: AbstractContextManager[PodExec]
    if not (target := access.exec_target):
        host, ca = access.host, _ca(clients, description, access)
        client = _client_pod(clients, description, purpose)
    elif pod := running_pod(clients, description, target):
        host, ca = "127.0.0.1", b""
        client = nullcontext(shell_in(clients, description, pod, target.container))
    else:
        reason = f"No pod with the labels {target.pods} is running."
        raise Failure(blocker(Id.DATABASE_DOWN, f"Database {access.name}", reason, "Look at its pod, then run again."))
    with client as shell:
        database = SqlDatabase(shell, host, access.port, access.user, password, access.name)
        yield database.trusting(ca, _CA_FILE) if ca else database


def read_password(clients: Clients, description: Description, access: DatabaseAccess) -> bytes:
    password = _read_secret(clients, description, access.password, "password")
    clients.hide(password)
    return password


def _read_secret(clients: Clients, description: Description, source: SecretKeyRef, what: str) -> bytes:
    ref = Ref("v1", "Secret", source.name, source.namespace or description.namespace)
    value = secret_bytes(clients.kube.get(ref), source.key).rstrip(b"\r\n")
    if not value:
        reason = f"It should hold the database's {what} under the key '{source.key}', and does not."
        raise Failure(blocker(Id.SECRET_MISSING, str(ref), reason, f"Put the {what} back."))
    return value


def _ca(clients: Clients, description: Description, access: DatabaseAccess) -> bytes:
    """The database's CA. If the description already names the next database, it is in the last one applied."""
    if description.database.host != access.host:
        description = last_applied.last_applied(description, Snapshot(clients.kube)) or description
    if description.database.ca_secret:
        return _read_secret(clients, description, database_tls.ca_source(description), "CA")
    return (description.database.ca or "").encode()


def _client_pod(clients: Clients, description: Description, purpose: str) -> AbstractContextManager[PodExec]:
    """A helper pod with a client, placed like slurmdbd, since a firewall may admit only those nodes."""
    images, plane = description.images, description.control_plane
    spec = {
        "securityContext": {**NON_ROOT, "runAsUser": mariadb.UID},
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
    return helper(clients, description, purpose, spec, container)
