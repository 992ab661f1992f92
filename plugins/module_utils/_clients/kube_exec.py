"""Runs a command in a container. The kubernetes package's own stream is text, and cannot tell a cut from an end."""

from __future__ import annotations

import json
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._model.findings import Failure, blocker
from .._model.masking import Scrubber
from .._model.tree import dig
from .kube_errors import refusal, unreachable
from .kube_http import READ_SECONDS, Request, Transport

STDIN, STDOUT, STDERR, STATUS, CLOSE = 0, 1, 2, 3, 255
CHUNK = 32 * 1024
_HANDSHAKES = 6
CLOSABLE_STDIN = "v5.channel.k8s.io"


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)


def run(transport: Transport, request: Request, stdin: bytes, timeout: float) -> Completed:
    """Only the handshake is retried: once the command has started, running it again is the caller's decision."""
    socket = connect(transport, request)
    try:
        if stdin:
            # From a thread, since a command may fill its output before it has read all of its input.
            threading.Thread(target=_feed, args=(socket, stdin), daemon=True).start()
        channels = _collect(socket, request.subject, timeout)
    finally:
        socket.shutdown()
    code = exit_code(bytes(channels[STATUS]), request.subject)
    return Completed(code, bytes(channels[STDOUT]), bytes(channels[STDERR]))


def exit_code(text: bytes, subject: str) -> int:
    """From what the status channel carried."""
    try:
        status = json.loads(text)
    except ValueError:
        reason = "The connection broke before the command ended, so its output is incomplete."
        raise Failure(blocker("exec-interrupted", subject, reason, "Run again.")) from None
    codes = [cause for cause in dig(status, "details", "causes", default=[]) if cause.get("reason") == "ExitCode"]
    if status.get("status") != "Success" and not codes:
        reason = f"The command could not be run: {status.get('message')}."
        raise Failure(blocker("exec-failed", subject, reason, "Check that the container runs and has it."))
    return int(codes[0]["message"]) if codes else 0


def connect(transport: Transport, request: Request) -> Any:
    import websocket

    for attempt in range(_HANDSHAKES):
        credentials = transport.connection.credentials()
        try:
            return websocket.create_connection(
                "ws" + credentials.host.removeprefix("http") + request.target,
                timeout=READ_SECONDS,
                header=[f"{name}: {value}" for name, value in credentials.headers()],
                subprotocols=[CLOSABLE_STDIN, "v4.channel.k8s.io"],
                skip_utf8_validation=True,
                redirect_limit=0,
                **_socket_options(transport.api_client().configuration),
            )
        except websocket.WebSocketBadStatusException as error:
            failure: Failure = refusal(
                error.status_code, error.resp_body or b"", "exec in", request.subject, Scrubber()
            )
        except (websocket.WebSocketException, OSError) as error:
            failure = unreachable(credentials.host, error)
        id = failure.findings[0].id
        if id == "api-unauthorized":
            transport.connection.credentials(renew=True)
        elif id not in ("api-unavailable", "api-unreachable"):
            break
        time.sleep(transport.patience.delay(attempt))
    raise failure


def _socket_options(settings: Any) -> dict[str, Any]:
    tls = {
        "cert_reqs": ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE,
        "check_hostname": settings.verify_ssl,
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": settings.tls_server_name,
    }
    options: dict[str, Any] = {"sslopt": {name: value for name, value in tls.items() if value is not None}}
    if not settings.proxy:
        return {**options, "http_no_proxy": ["*"]}
    proxy = urlsplit(settings.proxy)
    login = (proxy.username, proxy.password) if proxy.username else None
    return {**options, "http_proxy_host": proxy.hostname, "http_proxy_port": proxy.port or 80, "http_proxy_auth": login}


def _feed(socket: Any, stdin: bytes) -> None:
    import websocket

    with suppress(websocket.WebSocketException, OSError):  # The reader reports why the stream ended.
        for start in range(0, len(stdin), CHUNK):
            socket.send_binary(bytes([STDIN]) + stdin[start : start + CHUNK])
        if socket.subprotocol == CLOSABLE_STDIN:
            socket.send_binary(bytes([CLOSE, STDIN]))


def _collect(socket: Any, subject: str, timeout: float) -> dict[int, bytearray]:
    import websocket

    channels = {channel: bytearray() for channel in (STDOUT, STDERR, STATUS)}
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        socket.settimeout(left)
        try:
            # Control frames too, or the server's pings would keep this call from ever timing out.
            opcode, frame = socket.recv_data(control_frame=True)
        except websocket.WebSocketTimeoutException:
            break
        except (websocket.WebSocketException, OSError):
            return channels
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            return channels
        if opcode == websocket.ABNF.OPCODE_BINARY and frame and frame[0] in channels:
            channels[frame[0]] += frame[1:]
    reason = f"The command did not end within {timeout:g} s."
    raise Failure(blocker("exec-timeout", subject, reason, "Check the container's health and load, then run again."))
