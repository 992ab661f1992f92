"""OpenLDAP and scim2-server on loopback, holding whatever a test or a benchmark gives them."""

import socket
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox.apiserver import free_ports
from sandbox.directory import openldap
from sandbox.process import Daemons

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Slapd:
    port: int
    tls_port: int

    @property
    def ldap(self):
        return f"ldap://{LOOPBACK}:{self.port}"

    @property
    def ldaps(self):
        return f"ldaps://{LOOPBACK}:{self.tls_port}"


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def slapd(keys, entries, more=""):
    """Without `keys` it has no TLS."""
    server = Slapd(*free_ports(2))
    with tempfile.TemporaryDirectory() as folder:
        daemons = Daemons(Path(folder))
        urls = [server.ldap, server.ldaps] if keys else [server.ldap]
        daemons.start("slapd", *openldap.command(Path(folder), keys, urls, entries, more))
        try:
            daemons.wait_for("slapd", lambda: _listens(server.tls_port if keys else server.port))
            yield server
        finally:
            daemons.stop_all()


@contextmanager
def serving(application, keys=None):
    """The SCIM base URL of a WSGI application."""
    from sandbox.directory import scim

    with scim.server(application, socket.create_server((LOOPBACK, 0)), keys) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if keys else 'http'}://{LOOPBACK}:{server.server_port}/v2"
        finally:
            server.shutdown()
