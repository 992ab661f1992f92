"""Commands and network requests from inside one container, as one of its users."""

from __future__ import annotations

import http.client
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from .._core.findings import Failure, Id, blocker
from .._core.users import User
from .kube.api import Kube

_SECONDS = 45
_MAX_ANSWER = 32 * 2**20
_KILLED_BY_TIMEOUT = (124, 137)
# Bash opens the connections itself, since an image need not have curl.
_EXCHANGE = f'exec 3<>"/dev/tcp/$1/$2" && cat >&3 && head -c {_MAX_ANSWER} <&3'
_GREETINGS = r"""
xargs -r -P 16 -n 2 bash -c '
  said=$(timeout 10 bash -c "exec 3<>/dev/tcp/$0/$1 && head -n 1 <&3 | head -c 200" 2>&1 | tail -n 1 | tr -d "\r")
  echo "$0 $1 $said"'
"""


@dataclass(frozen=True)
class Done:
    code: int
    output: str
    errors: str

    @property
    def said(self) -> str:
        """The end of what it printed, on one line."""
        text = " ".join(f"{self.output} {self.errors}".split())[-500:].rstrip(".")
        return text or ("its time ran out" if self.code in _KILLED_BY_TIMEOUT else f"exit code {self.code}")


@dataclass(frozen=True)
class Seat:
    kube: Kube
    namespace: str
    pod: str
    container: str
    prefix: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"Pod {self.namespace}/{self.pod}"

    def taken_by(self, user: User) -> Seat:
        """The container must run as root."""
        ids = (f"--reuid={user.uid}", f"--regid={user.gid}", "--init-groups")
        names = (f"HOME={user.home}", f"USER={user.name}", f"LOGNAME={user.name}")
        return replace(self, prefix=("setpriv", *ids, "env", *names))

    def run(self, *argv: str, stdin: str = "", seconds: int = _SECONDS) -> Done:
        """The limit is kept inside the pod, so that a command which overruns it does not stay behind."""
        command = ["timeout", "--kill-after=5", str(seconds), *self.prefix, *argv]
        done = self.kube.exec(self.namespace, self.pod, self.container, command, stdin.encode(), seconds + 20)
        return Done(done.code, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def script(self, text: str, *arguments: str, stdin: str = "", seconds: int = _SECONDS) -> Done:
        return self.run("bash", "-c", text, "bash", *arguments, stdin=stdin, seconds=seconds)

    def greetings(self, addresses: Sequence[tuple[str, int]]) -> dict[tuple[str, int], str]:
        """The first line that each IP address and port sends, or why there was none."""
        asked = "".join(f"{host} {port}\n" for host, port in addresses)
        done = self.script(_GREETINGS, stdin=asked, seconds=_SECONDS + len(addresses))
        rows = (line.split(" ", 2) for line in done.output.split("\n"))
        return {(row[0], int(row[1])): row[2] for row in rows if len(row) == 3}

    def http(self, url: str, headers: Mapping[str, str] | None = None, body: str = "") -> tuple[int, str]:
        """The status and the body. The request travels on standard input, so its headers may hold a token."""
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        fields = {"Host": parts.netloc, "Connection": "close", **(headers or {})}
        if body:
            fields |= {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
        head = [f"{'POST' if body else 'GET'} {target} HTTP/1.0", *(f"{key}: {value}" for key, value in fields.items())]
        request = "\r\n".join([*head, "", body])
        done = self.script(_EXCHANGE, parts.hostname or "", str(parts.port or 80), stdin=request)
        try:
            answer: Any = _Received(done.output.encode())
            response = http.client.HTTPResponse(answer)
            response.begin()
            return response.status, response.read().decode(errors="replace")
        except (http.client.HTTPException, ValueError):
            reason = f"From {self}, it gives no whole HTTP answer: {done.said}."
            fix = "Check the address, the pods behind it, and any NetworkPolicy."
            raise NoAnswer(blocker(Id.ENDPOINT_SILENT, f"http://{parts.netloc}", reason, fix)) from None


class NoAnswer(Failure):
    pass


@dataclass(frozen=True)
class _Received:
    """All that HTTPResponse asks of a socket."""

    data: bytes

    def makefile(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self.data)
