"""The API server's audit log, which shows what a user really wrote."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

ADMIN = "admin"

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    # The control plane, the node and the stand-ins would fill the log with heartbeats.
    "rules": [
        {"level": "None", "userGroups": ["sandbox:system", "system:serviceaccounts:kube-system"]},
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "Metadata"},
    ],
}

_WRITING = {"create", "update", "patch", "delete", "deletecollection"}
_REVIEWS = {"authorization.k8s.io", "authentication.k8s.io"}
_STREAMS = {"exec", "attach", "portforward", "proxy"}


@dataclass(frozen=True)
class Request:
    """One request to the API server. `code` is the HTTP status of the answer."""

    user: str
    verb: str
    group: str
    resource: str
    subresource: str
    namespace: str
    name: str
    dry_run: bool
    code: int

    @property
    def is_write(self) -> bool:
        stores = self.group not in _REVIEWS and self.subresource not in _STREAMS
        return self.verb in _WRITING and stores and not self.dry_run


@dataclass(frozen=True)
class AuditLog:
    path: Path

    def mark(self) -> int:
        """The present end of the log, to pass to `requests` or `writes` later."""
        return self.path.stat().st_size

    def requests(self, since: int = 0, user: str = ADMIN) -> list[Request]:
        """Every request that a user made since a mark."""
        with self.path.open("rb") as log:
            log.seek(since)
            # A line that is half written, or that a mark cut in two, is no event.
            lines = [line for line in log if line.startswith(b'{"kind":"Event"') and line.endswith(b"\n")]
        return [request for request in map(_request, lines) if request.user == user]

    def writes(self, since: int = 0, user: str = ADMIN) -> list[Request]:
        """The writes among them, refused ones too. Dry runs, access reviews and execs are not writes."""
        return [request for request in self.requests(since, user) if request.is_write]


def _request(line: bytes) -> Request:
    event = json.loads(line)
    target = event.get("objectRef", {})
    return Request(
        user=event["user"].get("username", ""),
        verb=event["verb"],
        group=target.get("apiGroup", ""),
        resource=target.get("resource", ""),
        subresource=target.get("subresource", ""),
        namespace=target.get("namespace", ""),
        name=target.get("name", ""),
        dry_run="dryRun" in parse_qs(urlsplit(event["requestURI"]).query),
        code=event.get("responseStatus", {}).get("code", 0),
    )
