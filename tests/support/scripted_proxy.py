"""A proxy on loopback before a test API server, which injects the faults that a test lists."""

import http.client
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    """The URL of an HTTP server on a free loopback port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def scripted_proxy(apiserver, fault_for):
    """`fault_for(method, path)` gives None, an HTTP status, "reset", or "lose" for a write whose answer is lost."""
    tls = ssl.create_default_context(cafile=apiserver.ca_file)

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = fault_for(self.command, self.path)
            if isinstance(fault, int):
                self.send_response(fault)
                self.send_header("Retry-After", "1" if fault == 429 else "0")
                self.end_headers()
            elif fault != "reset":
                self.forward(body, answer=fault != "lose")

        def forward(self, body, answer):
            headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
            headers["Authorization"] = f"Bearer {apiserver.token}"
            upstream = http.client.HTTPSConnection(apiserver.host.removeprefix("https://"), context=tls)
            with closing(upstream), suppress(OSError, http.client.HTTPException):
                upstream.request(self.command, self.path, body, headers)
                response = upstream.getresponse()
                if answer:
                    self.send_response(response.status)
                    self.send_header("Content-Type", response.headers.get("Content-Type", ""))
                    self.end_headers()
                    while chunk := response.read1():
                        self.wfile.write(chunk)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

        def log_message(self, *arguments):
            pass

    return serving(Handler)
