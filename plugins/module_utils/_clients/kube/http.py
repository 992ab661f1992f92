"""HTTP to the API server, with retries. Answers stay plain JSON: the generated models are slow to import and build."""

import json
import ssl
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlencode

from ..._core.clock import Clock
from ..._core.masking import Scrubber
from ..._core.tree import dig
from ..retry import RetryPolicy, retry
from ..secret_files import SecretFiles
from .connection import Connection
from .credentials import Credentials
from .errors import (
    ApiError,
    ApiUnavailable,
    ApiUnreachable,
    Conflict,
    KubeError,
    Unauthorized,
    WebhookUnavailable,
    refusal,
    unreachable,
)

_Answer = TypeVar("_Answer")

PARALLEL_REQUESTS = 4
CONNECT_SECONDS = 5
READ_SECONDS = 45
_RENEWALS = 3
_FEW_TRIES = 5


@dataclass(frozen=True)
class Request:
    """One HTTP request. `verb` and `subject` name the request in an error, and `secrets` are scrubbed from it."""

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
        """Whether it is meant for one version of its object, so a conflict is the answer and no accident."""
        return any(dig(self.body, part, "resourceVersion") for part in ("metadata", "preconditions"))

    def error(self, status: int, body: bytes, retry_after: str) -> ApiError:
        return refusal(status, body, retry_after, self.verb, self.subject, Scrubber(self.secrets))


class Transport:
    """Sends requests over one connection pool for each set of credentials."""

    def __init__(self, connection: Connection, retries: RetryPolicy, clock: Clock) -> None:
        self.connection, self.retries, self.clock = connection, retries, clock
        self.answered = False
        self._files = SecretFiles()
        self._lock = threading.RLock()
        self._paths: dict[bytes, str] = {}
        self._pools: dict[Credentials, Any] = {}

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()
        self._pools.clear()
        self._paths.clear()
        self._files.close()

    def file(self, pem: bytes) -> str | None:
        """The path of a private file with this content, which is how TLS libraries take it."""
        with self._lock:
            if pem and pem not in self._paths:
                self._paths[pem] = self._files.add(pem)
            return self._paths.get(pem)

    def send(self, request: Request) -> Any:
        """The urllib3 response, or a Failure once trying again is of no use."""
        return self.retried(request, lambda: self._attempt(request))

    def retried(self, request: Request, attempt: Callable[[], _Answer]) -> _Answer:
        return retry(attempt, KubeError, _Backoff(self, request).pause, self.clock)

    def _attempt(self, request: Request) -> Any:
        import urllib3

        credentials = self.connection.credentials()
        headers = urllib3.HTTPHeaderDict(credentials.headers())
        headers.update({"Accept": request.accept, "Content-Type": request.content_type})
        headers["User-Agent"] = "slipway.slurm"
        try:
            with self._lock:
                if credentials not in self._pools:
                    self._pools[credentials] = self._new_pool(credentials)
            response = self._pools[credentials].urlopen(
                request.method,
                credentials.host + request.target,
                body=None if request.body is None else json.dumps(request.body, ensure_ascii=False).encode(),
                headers=headers,
                retries=False,
                redirect=False,
                preload_content=not request.stream,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
            )
            self.answered = True
            if response.status >= 300:
                raise request.error(response.status, response.data, response.headers.get("Retry-After", ""))
        except urllib3.exceptions.HTTPError as error:
            raise unreachable(credentials.host, error) from None
        return response

    def _new_pool(self, credentials: Credentials) -> Any:
        import urllib3

        options: dict[str, Any] = {
            "cert_reqs": ssl.CERT_REQUIRED if credentials.verify else ssl.CERT_NONE,
            "ca_certs": self.file(credentials.ca),
            "cert_file": self.file(credentials.certificate),
            "key_file": self.file(credentials.key),
            "maxsize": 64,
            **({"server_hostname": credentials.server_name} if credentials.server_name else {}),
        }
        if not credentials.verify:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        if not credentials.proxy:
            return urllib3.PoolManager(**options)
        if credentials.proxy.lower().startswith("socks"):
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(credentials.proxy, **options)
        login = urllib3.util.parse_url(credentials.proxy).auth
        headers = urllib3.make_headers(proxy_basic_auth=login)
        return urllib3.ProxyManager(credentials.proxy, proxy_headers=headers, **options)


class _Backoff:
    """One request's failures so far, which decide whether and when it is sent again."""

    def __init__(self, transport: Transport, request: Request) -> None:
        self._transport, self._request = transport, request
        self._causes: Counter[type] = Counter()
        self._first_failure = 0.0
        self._may_have_landed = False

    def pause(self, error: KubeError, failures: int) -> float | None:
        transport, now = self._transport, self._transport.clock.monotonic()
        limit, delay = transport.retries.outage, transport.retries.delay(failures - 1)
        if isinstance(error, ApiError):
            error.repeated, delay = self._may_have_landed, max(delay, error.retry_after)
        elif not transport.answered:
            limit = transport.retries.first_contact
        if failures == 1:  # The limit counts from here, so an attempt that was slow to fail still gets a second.
            self._first_failure = now
        if not self._is_transient(error) or now - self._first_failure + delay >= limit:
            return None
        self._causes[type(error)] += 1
        self._may_have_landed |= not isinstance(error, ApiError) or error.status >= 500
        if isinstance(error, Unauthorized):
            transport.connection.credentials(renew=True)
        return delay

    def _is_transient(self, error: KubeError) -> bool:
        request, before = self._request, self._causes[type(error)]
        if isinstance(error, Unauthorized):
            return before < _RENEWALS
        if isinstance(error, WebhookUnavailable):
            return before < 2 or not request.query.get("dryRun")
        if isinstance(error, Conflict):
            # Even a create can meet this, in the quota that it counts against.
            return "has been modified" in error.message and not request.conditional and before < _FEW_TRIES
        if isinstance(error, ApiError) and error.status == 500 and request.path.endswith("/exec"):
            return before < _FEW_TRIES  # As for a container that has ended.
        return isinstance(error, ApiUnavailable | ApiUnreachable)
