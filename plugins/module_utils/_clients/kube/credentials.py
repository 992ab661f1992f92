"""What it takes to reach and log in to one API server."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._core.findings import Failure, Id, blocker
from ..._core.tree import pruned


@dataclass(frozen=True)
class Credentials:
    """A server's address and login. Certificates are PEM text, and `authorization` is the HTTP header."""

    host: str
    ca: bytes = b""
    certificate: bytes = b""
    key: bytes = field(default=b"", repr=False)
    authorization: str = field(default="", repr=False)
    verify: bool = True
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    as_user: str = ""
    as_groups: tuple[str, ...] = ()

    def headers(self) -> list[tuple[str, str]]:
        pairs = [("Authorization", self.authorization), ("Impersonate-User", self.as_user)]
        return [pair for pair in pairs if pair[1]] + [("Impersonate-Group", group) for group in self.as_groups]

    def kubeconfig(self) -> dict[str, Any]:
        def encoded(pem: bytes) -> str | None:
            return base64.b64encode(pem).decode() or None

        cluster = {
            "server": self.host,
            "certificate-authority-data": encoded(self.ca) if self.verify else None,
            "insecure-skip-tls-verify": not self.verify,
            "tls-server-name": self.server_name or None,
            "proxy-url": self.proxy or None,
        }
        user = {
            "client-certificate-data": encoded(self.certificate),
            "client-key-data": encoded(self.key),
            "token": self.authorization.removeprefix("Bearer ") or None,
            "as": self.as_user or None,
            "as-groups": list(self.as_groups),
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "slipway",
            "contexts": [{"name": "slipway", "context": {"cluster": "slipway", "user": "slipway"}}],
            "clusters": [{"name": "slipway", "cluster": pruned(cluster)}],
            "users": [{"name": "slipway", "user": pruned(user)}],
        }


def read_file(path: str | Path, option: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:  # The path is not shown: people put the key itself there by mistake.
        reason = f"The file that {option} names cannot be read: {error.strerror}."
        raise Failure(blocker(Id.INVALID_CONNECTION, option, reason, "Give the path of a readable file.")) from None
