"""The WebSocket of `pods/exec`. The kubernetes package's own stream is text, and cannot tell a cut from an end."""

import json
import select
import ssl
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ..._core.findings import Failure, Id, blocker
from ..._core.tree import dig
from .errors import unreachable
from .http import READ_SECONDS, Request, Transport

STDIN, STDOUT, STDERR, STATUS, CLOSE = 0, 1, 2, 3, 255
CHUNK = 32 * 1024
CLOSABLE_STDIN = "v5.channel.k8s.io"
_ERRORS_KEPT = 16 * 1024


class ExecInterrupted(Failure):
    """Some of a command's input or output was lost. The command may have run."""

    def __init__(self, subject: str, reason: str) -> None:
        super().__init__(blocker(Id.EXEC_INTERRUPTED, subject, reason, "Run again."))


class InputClosed(Exception):
    """The command takes no more input. Its exit code and errors say why."""


class ExecStream:
    """A command that has started in a container.

    Write all input, then read all output: one thread does both, since a TLS socket cannot serve two.
    `timeout` is how many seconds the command may go without reading or writing.
    """

    def __init__(self, transport: Transport, request: Request, timeout: float) -> None:
        # Only the handshake is retried: once the command has started, running it again is the caller's decision.
        self._socket = transport.retried(request, lambda: _connect(transport, request))
        self._subject, self._timeout, self._clock = request.subject, timeout, transport.clock
        self._early, self._status, self._closed = bytearray(), b"", False
        self.errors = b""
        self._socket.settimeout(timeout)

    def close(self) -> None:
        self._socket.shutdown()

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            self._send(bytes([STDIN]) + data[start : start + CHUNK])

    def end_input(self) -> None:
        if self._socket.subprotocol != CLOSABLE_STDIN:
            reason = "This API server, or a proxy before it, cannot tell a command that its input has ended."
            raise Failure(blocker(Id.KUBERNETES_TOO_OLD, self._subject, reason, "Use Kubernetes 1.30 or later."))
        self._send(bytes([CLOSE, STDIN]))

    def output(self) -> Iterator[bytes]:
        yield bytes(self._early)
        heard = self._clock.monotonic()
        while not self._closed:
            if data := self._receive():
                yield data
                heard = self._clock.monotonic()
            elif self._clock.monotonic() - heard > self._timeout:  # The server's pings keep the socket from timing out.
                raise self._stalled()

    def exit_code(self) -> int:
        """The exit code, once the output has ended. Raises if the server did not send one."""
        try:
            status = json.loads(self._status)
        except ValueError:
            reason = "The connection broke before the command ended, so its output is incomplete."
            raise ExecInterrupted(self._subject, reason) from None
        codes = [cause for cause in dig(status, "details", "causes", default=[]) if cause.get("reason") == "ExitCode"]
        if status.get("status") != "Success" and not codes:
            reason = f"The command could not be run: {status.get('message')}."
            raise Failure(blocker(Id.EXEC_FAILED, self._subject, reason, "Check that the container runs and has it."))
        return int(codes[0]["message"]) if codes else 0

    def _send(self, frame: bytes) -> None:
        import websocket

        while not self._closed:  # A command may read no more until its output has been taken.
            readable, writable, _ = select.select([self._socket.sock], [self._socket.sock], [], self._timeout)
            if readable:
                self._early += self._receive()
            elif writable:
                break
            else:
                raise self._stalled()
        if self._closed or self._status:
            raise InputClosed
        try:
            self._socket.send_binary(frame)
        except websocket.WebSocketTimeoutException:
            raise self._stalled() from None
        except (websocket.WebSocketException, OSError):
            raise InputClosed from None

    def _receive(self) -> bytes:
        """The output in the next frame, if it has any."""
        import websocket

        try:
            opcode, frame = self._socket.recv_data(control_frame=True)
        except websocket.WebSocketTimeoutException:
            raise self._stalled() from None
        except (websocket.WebSocketException, OSError):
            opcode, frame = websocket.ABNF.OPCODE_CLOSE, b""
        self._closed = opcode == websocket.ABNF.OPCODE_CLOSE
        channel = frame[0] if opcode == websocket.ABNF.OPCODE_BINARY and frame else None
        if channel == STDERR:
            self.errors = (self.errors + frame[1:])[-_ERRORS_KEPT:]
        elif channel == STATUS:
            self._status += frame[1:]
        return bytes(frame[1:]) if channel == STDOUT else b""

    def _stalled(self) -> Failure:
        reason = f"The command has neither read nor written for {self._timeout:g} s."
        fix = "Check the container's health and load, or raise slipway_timeout. Then run again."
        return Failure(blocker(Id.EXEC_TIMEOUT, self._subject, reason, fix))


def _connect(transport: Transport, request: Request) -> Any:
    import websocket

    credentials = transport.connection.credentials()
    tls = {
        "cert_reqs": ssl.CERT_REQUIRED if credentials.verify else ssl.CERT_NONE,
        "check_hostname": credentials.verify,
        "ca_certs": transport.file(credentials.ca),
        "certfile": transport.file(credentials.certificate),
        "keyfile": transport.file(credentials.key),
        "server_hostname": credentials.server_name or None,
    }
    try:
        return websocket.create_connection(
            "ws" + credentials.host.removeprefix("http") + request.target,
            timeout=READ_SECONDS,
            header=[f"{name}: {value}" for name, value in credentials.headers()],
            subprotocols=[CLOSABLE_STDIN, "v4.channel.k8s.io"],
            skip_utf8_validation=True,
            redirect_limit=0,
            sslopt={name: value for name, value in tls.items() if value is not None},
            **_proxy_options(credentials.proxy),
        )
    except websocket.WebSocketBadStatusException as error:
        retry_after = (error.resp_headers or {}).get("retry-after", "")
        raise request.error(error.status_code, error.resp_body or b"", retry_after) from None
    except (websocket.WebSocketException, OSError) as error:
        raise unreachable(credentials.host, error) from None


def _proxy_options(url: str) -> dict[str, Any]:
    if not url:
        return {"http_no_proxy": ["*"]}
    proxy = urlsplit(url)
    login = (proxy.username, proxy.password) if proxy.username else None
    return {"http_proxy_host": proxy.hostname, "http_proxy_port": proxy.port or 80, "http_proxy_auth": login}
