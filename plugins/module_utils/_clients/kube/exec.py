"""Runs a command in a container. The kubernetes package's own stream is text, and cannot tell a cut from an end."""

from __future__ import annotations

import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..._core.findings import Failure, Id, blocker
from .http import READ_SECONDS, Request, Transport, Tries
from .stream import CLOSABLE_STDIN, Ended, Stream

MAX_OUTPUT_BYTES = 128 * 2**20
_SIGN_OFF = b"slipway.slurm/end-of-output"


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)


def wrapped(argv: Sequence[str], stdin: bytes) -> list[str]:
    """The command as `run` needs it.

    A server before 1.30 cannot close the input, so `head` ends it. A runtime can drop the tail of the output and still
    report success, and half a list of jobs reads as a whole one, so the command signs off.
    """
    head = f"head -c {len(stdin)} | " if stdin else ""
    return ["sh", "-c", f'{head}"$@" && printf {_SIGN_OFF.decode()}', "sh", *argv]


def run(transport: Transport, request: Request, stdin: bytes, timeout: float) -> Completed:
    """Only the handshake is retried: once the command has started, running it again is the caller's decision."""
    socket = connect(transport, request)
    stream, output, deadline = Stream(socket, request.subject, timeout), bytearray(), time.monotonic() + timeout
    with closing(stream):
        with suppress(Ended):  # A command need not read all of its input.
            stream.write(stdin)
        for data in stream.output():
            output += data
            if len(output) > MAX_OUTPUT_BYTES:
                reason = f"The command wrote more than {MAX_OUTPUT_BYTES // 2**20} MiB."
                raise Failure(blocker(Id.OUTPUT_TOO_LARGE, request.subject, reason, "Run it by hand to see why."))
            if time.monotonic() > deadline:
                reason = f"The command did not end within {timeout:g} s."
                fix = "Check the container's health and load, then run again."
                raise Failure(blocker(Id.EXEC_TIMEOUT, request.subject, reason, fix))
    if not (code := stream.exit_code()) and not output.endswith(_SIGN_OFF):
        raise tail_lost(request.subject)
    return Completed(code, bytes(output.removesuffix(_SIGN_OFF)), stream.errors)


def tail_lost(subject: str) -> Failure:
    reason = "The command succeeded, but the end of its output did not arrive."
    return Failure(blocker(Id.EXEC_INTERRUPTED, subject, reason, "Run again."))


def connect(transport: Transport, request: Request) -> Any:
    import websocket

    tries = Tries(transport, request)
    while True:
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
            tries.refused(error.status_code, error.resp_body or b"", (error.resp_headers or {}).get("retry-after", ""))
        except (websocket.WebSocketException, OSError) as error:
            tries.broken(error)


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
