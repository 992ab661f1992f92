"""HTTP to the API server, with retries. Answers stay plain JSON: the generated models are slow to import and build."""

from __future__ import annotations

import json
import random
import ssl
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from ..._core.findings import Id
from ..._core.masking import Scrubber
from ..._core.tree import dig
from ..secret_files import SecretFiles
from .connection import Connection
from .credentials import Credentials
from .errors import ApiError, causes, refusal, unreachable

PARALLEL_REQUESTS = 4
CONNECT_SECONDS = 5
READ_SECONDS = 45
_RENEWALS = 3
_FEW_TRIES = 5


@dataclass(frozen=True)
class Patience:
    """How many seconds to keep trying. A server that has never answered is more likely misnamed than restarting."""

    first_contact: float = 2
    outage: float = 60
    first_delay: float = 0.1

    def delay(self, attempt: int) -> float:
        return float(min(self.first_delay * 2 ** min(attempt, 20), 3) * random.uniform(0.75, 1.25))


@dataclass(frozen=True)
class Request:
    """`verb` and `subject` name the request in an error, and `secrets` are scrubbed from it."""

    method: str
    path: str
    verb: str
    subject: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Any = field(default=None, repr=False)
    content_type: str = "application/json"
    secrets: tuple[str | bytes, ...] = field(default=(), repr=False)
    stream: bool = False
    accept: str = "application/json, */*"

    @property
    def target(self) -> str:
        query = urlencode({name: value for name, value in self.query.items() if value}, doseq=True)
        return f"{self.path}?{query}" if query else self.path

    @property
    def conditional(self) -> bool:
        """It is meant for one version of its object, so a conflict is the answer and no accident."""
        return any(dig(self.body, part, "resourceVersion") for part in ("metadata", "preconditions"))


class Transport:
    def __init__(self, connection: Connection, patience: Patience) -> None:
        self.connection = connection
        self.patience = patience
        self.answered = False
        self._files = SecretFiles()
        self._lock = threading.Lock()
        self._clients: dict[Credentials, Any] = {}

    def api_client(self) -> Any:
        """The kubernetes package's ApiClient for the current credentials."""
        credentials = self.connection.credentials()
        with self._lock:
            if credentials not in self._clients:
                self._clients[credentials] = self._new_client(credentials)
            return self._clients[credentials]

    def _new_client(self, credentials: Credentials) -> Any:
        import urllib3
        from kubernetes.client import ApiClient, Configuration

        settings = Configuration(host=credentials.host)
        pems = {"ssl_ca_cert": credentials.ca, "cert_file": credentials.certificate, "key_file": credentials.key}
        for name, pem in pems.items():
            setattr(settings, name, self._files.add(pem) if pem else None)
        settings.verify_ssl = credentials.verify
        settings.tls_server_name = credentials.server_name or None
        settings.proxy, settings.no_proxy = credentials.proxy or None, None
        if credentials.proxy and (login := urllib3.util.parse_url(credentials.proxy).auth):
            settings.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)
        settings.connection_pool_maxsize = 64
        if not credentials.verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        client = ApiClient(settings)
        client.default_headers.update(credentials.headers())
        return client

    def send(self, request: Request) -> Any:
        """The urllib3 response, or a Failure once trying again is of no use."""
        from urllib3.exceptions import HTTPError

        tries = Tries(self, request)
        while True:
            try:
                response = self._attempt(request)
                self.answered = True
                if response.status < 300:
                    return response
                tries.refused(response.status, response.data, response.headers.get("Retry-After", ""))
            except HTTPError as error:
                tries.broken(error)

    def _attempt(self, request: Request) -> Any:
        import urllib3

        credentials = self.connection.credentials()
        headers = urllib3.HTTPHeaderDict(credentials.headers())
        headers.update({"Accept": request.accept, "Content-Type": request.content_type})
        headers["User-Agent"] = "slipway.slurm"
        return self.api_client().rest_client.pool_manager.urlopen(
            request.method,
            credentials.host + request.target,
            body=None if request.body is None else json.dumps(request.body, ensure_ascii=False).encode(),
            headers=headers,
            retries=False,
            redirect=False,
            preload_content=not request.stream,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
        )

    def close(self) -> None:
        for client in self._clients.values():
            client.rest_client.pool_manager.clear()
        self._clients.clear()
        self._files.close()


class Tries:
    """One request's failures. Each method pauses for the next try, or raises once that is of no use."""

    def __init__(self, transport: Transport, request: Request) -> None:
        self._transport, self._request = transport, request
        self._causes: Counter[str] = Counter()
        self._first_failure = 0.0
        self._may_have_landed = False

    def broken(self, error: Exception) -> None:
        transport = self._transport
        limit = transport.patience.outage if transport.answered else transport.patience.first_contact
        untrusted = any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes(error))
        if untrusted or not self._pause(Id.API_UNREACHABLE, limit):
            raise unreachable(transport.connection.credentials().host, error) from None
        self._may_have_landed = True

    def refused(self, status: int, body: bytes, retry_after: str) -> None:
        request = self._request
        error = refusal(status, body, request.verb, request.subject, Scrubber(request.secrets), self._may_have_landed)
        id, asked = error.findings[0].id, int(retry_after[:9]) if retry_after.isdecimal() else 0
        if not (self._may_pass(error, id) and self._pause(id, self._transport.patience.outage, asked)):
            raise error from None
        if id == Id.API_UNAUTHORIZED:
            self._transport.connection.credentials(renew=True)
        self._may_have_landed = self._may_have_landed or status >= 500

    def _may_pass(self, error: ApiError, id: str) -> bool:
        request, before = self._request, self._causes[id]
        if id == Id.API_UNAUTHORIZED:
            return before < _RENEWALS
        if id == Id.WEBHOOK_UNAVAILABLE:
            return before < 2 or not request.query.get("dryRun")
        if id == Id.API_CONFLICT:
            # Even a create can meet this, in the quota that it counts against.
            return "has been modified" in error.message and not request.conditional and before < _FEW_TRIES
        if error.status == 500 and request.path.endswith("/exec"):  # As for a container that has ended.
            return before < _FEW_TRIES
        return id == Id.API_UNAVAILABLE

    def _pause(self, cause: str, limit: float, asked: float = 0) -> bool:
        """The limit counts from the first failure, so an attempt that was slow to fail still gets a second."""
        self._first_failure = self._first_failure or time.monotonic()
        delay = max(self._transport.patience.delay(self._causes.total()), asked)
        if time.monotonic() - self._first_failure + delay >= limit:
            return False
        self._causes[cause] += 1
        time.sleep(delay)
        return True
