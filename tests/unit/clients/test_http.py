"""Requests and their retries, against a scripted server on loopback."""

import base64
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm import chart_repository
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.errors import ApiUnavailable, NoAccess
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import Chart

from tests.support.clock import FakeClock

BODY = b'{"gitVersion": "v1.34.3"}'


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()
        self.wfile.write(BODY)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.statuses, server.address = [], [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def version(server, clock=None, **options):
    with closing(Kube(Connection({"host": f"http://{server.address}", **options}, {}), clock=clock)) as kube:
        return kube.version()


def test_a_proxy_gets_the_request_and_its_login(server):
    assert version(server, proxy=f"http://ann:word@{server.address}") == "1.34.3"
    (request,) = server.requests
    assert request.path == f"http://{server.address}/version"
    assert request.headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ann:word').decode()}"


def test_an_outage_is_waited_out_for_a_minute_by_the_given_clock(server):
    server.statuses, clock = [503] * 100, FakeClock()
    with pytest.raises(ApiUnavailable):
        version(server, clock)
    assert 56 < clock.seconds < 60


def test_a_refused_login_ends_all_access_after_three_renewals(server):
    server.statuses = [401] * 100
    with pytest.raises(NoAccess, match="api-unauthorized"):
        version(server, FakeClock())
    assert len(server.requests) == 4


def test_a_chart_download_is_repeated_only_if_the_error_may_pass(server):
    chart, server.statuses = Chart(f"http://{server.address}/chart.tgz"), [503, 429, 500]
    assert chart_repository.download(chart, FakeClock()) == BODY
    for statuses in ([404], [503] * 4):
        server.statuses = statuses
        with pytest.raises(Failure, match="chart-unavailable"):
            chart_repository.download(chart, FakeClock())
    assert len(server.requests) == 4 + 1 + 4
