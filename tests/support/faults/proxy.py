"""A proxy on loopback before a test API server. It carries requests, watches and exec streams, and breaks them.

`fault_for(method, target)` gives None, or one of:

| An HTTP status | The request is refused with it. 429 comes with Retry-After |
| "reset" | The connection is reset before the request is passed on |
| "slow" | The answer is late |
| "lose", "lose-504" | The request is carried out, and its answer is a reset or a 504 |
| "cut", Cut(bytes) | The answer, watch or exec stream ends in a reset part-way |
| "expire-watch" | The watch is told that its resource version is too old |
| "expire-token" | The client's token ends, and the file that its kubeconfig names gets the next |
"""

import http.client
import json
import secrets
import select
import socket
import ssl
import struct
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.certificates import loopback_pair

# In Kubernetes' words. A 502 is a load balancer's, and no Status.
_REFUSALS = {
    401: ("Unauthorized", "Unauthorized"),
    409: ("Conflict", "Operation cannot be fulfilled: the object has been modified; please apply your changes again"),
    410: ("Expired", "too old resource version: 1 (2)"),
    429: ("TooManyRequests", "Too many requests, please try again later."),
    500: ("InternalError", "Internal error occurred: etcdserver: leader changed"),
    503: ("ServiceUnavailable", "the server is currently unable to handle the request"),
    504: ("Timeout", "Timeout: request did not complete within requested timeout - context deadline exceeded"),
}


class Cut(NamedTuple):
    """Of an exec stream, once so many bytes have passed in either direction."""

    after: int


class Proxy(ThreadingHTTPServer):
    """`injected` counts the faults that reached a client, by name.

    With a `folder` it speaks TLS and wants its own token, as `kubeconfig` has it. Helm sends no token without TLS.
    """

    request_queue_size = 128

    def __init__(self, apiserver, fault_for, folder=None, retry_after=1, slow_seconds=1.0):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.fault_for, self.retry_after, self.slow_seconds = fault_for, retry_after, slow_seconds
        self.upstream, self.upstream_token = urlsplit(apiserver.host), apiserver.token
        self.upstream_tls = ssl.create_default_context(cafile=apiserver.ca_file)
        self.injected, self.tokens, self.tls = Counter(), [], None
        self.url = f"{'https' if folder else 'http'}://127.0.0.1:{self.server_port}"
        self._folder, self._lock = folder, threading.Lock()
        if folder:
            self._secure(folder)

    def _secure(self, folder):
        for name, pem in zip(("crt", "key"), loopback_pair(), strict=True):
            (folder / name).write_bytes(pem)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "crt", folder / "key")
        self.issue_token()
        config = {
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "clusters": [{"name": "proxy", "cluster": {"server": self.url, "certificate-authority": f"{folder}/crt"}}],
            "users": [{"name": "proxy", "user": {"tokenFile": f"{folder}/token"}}],
        }
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))

    def issue_token(self):
        with self._lock:
            self.tokens.append(secrets.token_hex(16))
            (self._folder / "next").write_text(self.tokens[-1])
            (self._folder / "next").replace(self._folder / "token")

    def note(self, fault):
        with self._lock:
            self.injected[str(fault)] += 1

    def finish_request(self, request, client_address):
        with suppress(OSError, http.client.HTTPException):
            connection = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with connection:
                super().finish_request(connection, client_address)


@contextmanager
def proxy(apiserver, fault_for, tls=True, **options):
    with (
        tempfile.TemporaryDirectory(prefix="slipway-proxy-") as folder,
        Proxy(apiserver, fault_for, Path(folder) if tls else None, **options) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _status(code):
    reason, message = _REFUSALS[code]
    fields = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
    return {**fields, "code": code, "reason": reason, "message": message}


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        address = self.server.upstream
        self.upstream = http.client.HTTPSConnection(address.hostname, address.port, context=self.server.upstream_tls)
        try:
            super().handle()
        finally:
            self.upstream.close()

    def relay(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if server.tls and self.headers["Authorization"] != f"Bearer {server.tokens[-1]}":
            return self.refuse(401)
        fault = server.fault_for(self.command, self.path)
        if not isinstance(fault, int) and fault not in ("reset", "expire-watch", "expire-token"):
            return self.forward(body, fault)
        server.note(fault)
        if fault == "reset":
            return self.reset()
        if fault == "expire-watch":
            return self.answer(200, json.dumps({"type": "ERROR", "object": _status(410)}) + "\n")
        if fault == "expire-token":
            server.issue_token()
        return self.refuse(401 if fault == "expire-token" else fault)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def forward(self, body, fault):
        headers = {name: value for name, value in self.headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {self.server.upstream_token}"
        if fault == "slow":
            self.server.note(fault)
            time.sleep(self.server.slow_seconds)
        if "Upgrade" in self.headers:
            return self.tunnel(headers, Cut(16) if fault == "cut" else fault)
        self.upstream.request(self.command, self.path, body or None, headers)
        response = self.upstream.getresponse()
        if fault in ("lose", "lose-504"):
            self.server.note(fault)
            self.upstream.close()
            return self.reset() if fault == "lose" else self.refuse(504)
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        if response.status in (204, 304):
            response.close()
            return self.end_headers()
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while data := response.read1(2**16):
            if fault == "cut":
                return self.cut(b"%x\r\n%s" % (len(data), data))
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        response.close()
        return self.wfile.write(b"0\r\n\r\n")

    def tunnel(self, headers, fault):
        self.close_connection = True
        self.upstream.close()
        self.upstream.connect()
        far, near = self.upstream.sock, self.connection
        lines = [self.requestline, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        far.sendall("\r\n".join(lines).encode())
        near.sendall(far.recv(2**16))
        left = fault.after if isinstance(fault, Cut) else float("inf")
        while True:
            # One read takes a whole TLS record, so nothing waits where select cannot see it.
            for source in select.select([far, near], [], [])[0]:
                if not (data := source.recv(2**16)):
                    return None
                if (left := left - len(data)) < 0:
                    return self.cut(data if source is far else b"", "cut-exec")
                (near if source is far else far).sendall(data)

    def refuse(self, code):
        if code not in _REFUSALS:
            return self.answer(code, f"<html>{code} {http.client.responses[code]}</html>", "text/html")
        later = {"Retry-After": self.server.retry_after} if code == 429 else {}
        return self.answer(code, json.dumps(_status(code)), **later)

    def answer(self, code, text, kind="application/json", **headers):
        self.send_response_only(code)
        for name, value in {"Content-Type": kind, "Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def cut(self, data, name="cut"):
        self.server.note(name)
        self.wfile.write(data[: len(data) // 2])
        self.reset()

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def log_message(self, *arguments):
        pass
