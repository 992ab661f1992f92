"""Network requests to Services, from inside a container."""

import http.client
import io
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from ..._clients.pod_exec import SECONDS, PodExec
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object

SSH_PORT = 22
_MAX_ANSWER = 32 * 2**20
# Bash opens the connections itself, since an image need not have curl.
_EXCHANGE = f'exec 3<>"/dev/tcp/$1/$2" && cat >&3 && head -c {_MAX_ANSWER} <&3'
_BANNERS = r"""
xargs -r -P 16 -n 2 bash -c '
  said=$(timeout 10 bash -c "exec 3<>/dev/tcp/$0/$1 && head -n 1 <&3 | head -c 200" 2>&1 | tail -n 1 | tr -d "\r")
  echo "$0 $1 $said"'
"""


def service_port(service: Object, usual: int) -> Object:
    """The Service's port that has the `usual` number on either side, or else its first."""
    ports: list[Object] = service["spec"].get("ports") or [{"port": usual}]
    return next((each for each in ports if usual in (each.get("port"), each.get("targetPort"))), ports[0])


def banners(pod: PodExec, addresses: Sequence[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """The first line that each IP address and port sends, or why there was none."""
    asked = "".join(f"{host} {port}\n" for host, port in addresses)
    done = pod.bash(_BANNERS, stdin=asked, seconds=SECONDS + len(addresses))
    rows = (line.split(" ", 2) for line in done.output.split("\n"))
    return {(row[0], int(row[1])): row[2] for row in rows if len(row) == 3}


def http_request(pod: PodExec, url: str, headers: Mapping[str, str] | None = None, body: str = "") -> tuple[int, str]:
    """The status and the body. The request travels on standard input, so its headers may hold a token."""
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    fields = {"Host": parts.netloc, "Connection": "close", **(headers or {})}
    if body:
        fields |= {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
    head = [f"{'POST' if body else 'GET'} {target} HTTP/1.0", *(f"{key}: {value}" for key, value in fields.items())]
    request = "\r\n".join([*head, "", body])
    done = pod.bash(_EXCHANGE, parts.hostname or "", str(parts.port or 80), stdin=request)
    try:
        answer: Any = SimpleNamespace(makefile=lambda mode: io.BytesIO(done.stdout))  # All that it asks of a socket.
        response = http.client.HTTPResponse(answer)
        response.begin()
        return response.status, response.read().decode(errors="replace")
    except (http.client.HTTPException, ValueError):
        reason = f"From {pod}, it gives no whole HTTP answer: {done.said}."
        fix = "Check the address, the pods behind it, and any NetworkPolicy."
        raise NoAnswer(blocker(Id.ENDPOINT_SILENT, f"http://{parts.netloc}", reason, fix)) from None


class NoAnswer(Failure):
    """An address gave no whole HTTP answer."""
