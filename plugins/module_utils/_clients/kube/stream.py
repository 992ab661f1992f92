"""A command in a container as its input and output go by."""

from __future__ import annotations

import json
import select
import time
from collections.abc import Iterator
from typing import Any

from ..._core.findings import Failure, Id, blocker
from ..._core.tree import dig

STDIN, STDOUT, STDERR, STATUS, CLOSE = 0, 1, 2, 3, 255
CHUNK = 32 * 1024
CLOSABLE_STDIN = "v5.channel.k8s.io"
_ERRORS_KEPT = 16 * 1024


class Ended(Exception):
    """The command takes no more input. Its exit code and errors say why."""


class Stream:
    """Write all input, then read all output: one thread does both, since a TLS socket cannot serve two.

    `patience` is how many seconds the command may go without reading or writing.
    """

    def __init__(self, socket: Any, subject: str, patience: float) -> None:
        self._socket, self._subject, self._patience = socket, subject, patience
        self._early, self._status, self._closed = bytearray(), b"", False
        self.errors = b""
        socket.settimeout(patience)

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
        heard = time.monotonic()
        while not self._closed:
            if data := self._receive():
                yield data
                heard = time.monotonic()
            elif time.monotonic() - heard > self._patience:  # The server's pings keep the socket from timing out.
                raise self._stalled()

    def exit_code(self) -> int:
        """Once the output has ended. Raises if the server did not say how the command did."""
        return _exit_code(self._status, self._subject)

    def _send(self, frame: bytes) -> None:
        import websocket

        while not self._closed:  # A command may read no more until its output has been taken.
            readable, writable, _ = select.select([self._socket.sock], [self._socket.sock], [], self._patience)
            if readable:
                self._early += self._receive()
            elif writable:
                break
            else:
                raise self._stalled()
        if self._closed or self._status:
            raise Ended
        try:
            self._socket.send_binary(frame)
        except websocket.WebSocketTimeoutException:
            raise self._stalled() from None
        except (websocket.WebSocketException, OSError):
            raise Ended from None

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
        reason = f"The command has neither read nor written for {self._patience:g} s."
        fix = "Check the container's health and load, or raise slipway_timeout. Then run again."
        return Failure(blocker(Id.EXEC_TIMEOUT, self._subject, reason, fix))


def _exit_code(text: bytes, subject: str) -> int:
    """From what the status channel carried."""
    try:
        status = json.loads(text)
    except ValueError:
        reason = "The connection broke before the command ended, so its output is incomplete."
        raise Failure(blocker(Id.EXEC_INTERRUPTED, subject, reason, "Run again.")) from None
    codes = [cause for cause in dig(status, "details", "causes", default=[]) if cause.get("reason") == "ExitCode"]
    if status.get("status") != "Success" and not codes:
        reason = f"The command could not be run: {status.get('message')}."
        raise Failure(blocker(Id.EXEC_FAILED, subject, reason, "Check that the container runs and has it."))
    return int(codes[0]["message"]) if codes else 0
