"""HTTP to the API server, with retries. Answers stay plain JSON: the generated models are slow to import and build."""

from __future__ import annotations

import json
import random
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from .._model.masking import Scrubber
from .connection import Connection, Credentials
from .kube_errors import ApiError, causes, refusal, unreachable
from .secret_files import SecretFiles

PARALLEL_REQUESTS = 4
CONNECT_SECONDS = 5
READ_SECONDS = 45


@dataclass(frozen=True)
class Patience:
    """How many seconds to keep trying. A server that has never answered is more likely misnamed than restarting."""

    first_contact: float = 2
    outage: float = 60
    first_delay: float = 0.1

    def delay(self, attempt: int) -> float:
        return float(min(self.first_delay * 2**attempt, 3) * random.uniform(0.75, 1.25))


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


class Transport:
    def __init__(self, connection: Connection, patience: Patience) -> None:
        self.connection = connection
        self.patience = patience
        self._answered = False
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

        started = time.monotonic()
        attempt = 0
        may_have_landed = False
        while True:
            delay = self.patience.delay(attempt)
            try:
                response = self._attempt(request)
            except HTTPError as error:
                if time.monotonic() - started >= self._patience_with(error):
                    raise unreachable(self.connection.credentials().host, error) from None
                may_have_landed = True
            else:
                self._answered = True
                if response.status < 300:
                    return response
                scrubber = Scrubber(request.secrets)
                refused = refusal(
                    response.status, response.data, request.verb, request.subject, scrubber, may_have_landed
                )
                asked = response.headers.get("Retry-After", "")
                delay = max(delay, int(asked) if asked.isdecimal() else 0)
                in_time = time.monotonic() - started + delay < self.patience.outage
                if not (in_time and self._may_pass(refused, request, attempt)):
                    raise refused
                may_have_landed = may_have_landed or response.status >= 500
            time.sleep(delay)
            attempt += 1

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

    def _patience_with(self, error: Exception) -> float:
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes(error)):
            return 0
        return self.patience.outage if self._answered else self.patience.first_contact

    def _may_pass(self, error: ApiError, request: Request, attempt: int) -> bool:
        """Whether the same request could succeed later. Renews the credentials where they are the cause."""
        id = error.findings[0].id
        if id == "api-unauthorized" and attempt < 3:
            self.connection.credentials(renew=True)
            return True
        if id == "webhook-unavailable":
            return attempt < 2 or not request.query.get("dryRun")
        if id == "api-conflict" and request.content_type.startswith("application/apply-patch"):
            return attempt < 5
        return id == "api-unavailable"

    def close(self) -> None:
        for client in self._clients.values():
            client.rest_client.pool_manager.clear()
        self._clients.clear()
        self._files.close()
