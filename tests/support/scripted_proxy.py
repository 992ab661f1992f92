"""Plain HTTP on loopback, for tests that script a server or one fault."""

import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from tests.support.faults.proxy import proxy


@contextmanager
def serving(handler):
    """The URL of an HTTP server on a free loopback port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def scripted_proxy(apiserver, fault_for):
    """The URL of a `proxy` that asks for no credentials."""
    with proxy(apiserver, fault_for, tls=False) as server:
        yield server.url
