"""Charts from an HTTP repository and from Debian's docker-registry, both on loopback and behind a login."""

import base64
import json
import shutil
import socket
import subprocess
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
import yaml

from sandbox import cache
from sandbox.apiserver import free_ports
from sandbox.tools import program
from tests.support.modules import changed, ids, obj, write_chart
from tests.support.scripted_proxy import serving

PASSWORD = "MARKER-registry-4471"
PASSWORD_BCRYPT = "$2b$04$Rg3p5MhpfB8GiCoXimZqMuKsheavv8VjqSVghwLNP62iSzhC75Ynq"
LOGIN = base64.b64encode(f"reader:{PASSWORD}".encode()).decode()


def helm3(folder, *arguments):
    subprocess.run([program("helm3"), *arguments], cwd=folder, env={"HOME": str(folder)}, check=True)


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    helm3(folder, "package", write_chart(tmp_path_factory.mktemp("chart"), motd=yaml.dump(obj("ConfigMap", "motd"))))
    helm3(folder, "repo", "index", ".")
    return folder


@pytest.fixture(scope="module")
def repository(packaged):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            return super().do_GET() if self.headers["Authorization"] == f"Basic {LOGIN}" else self.send_error(401)

    with serving(partial(Handler, directory=packaged)) as url:
        yield {"ref": "demo", "repository": url}


def registry_program():
    """Unpacked, not installed, since the package would start a service."""
    unpacked = cache.root() / "docker-registry"
    with cache.locked("apt"), tempfile.TemporaryDirectory() as folder:
        if not (unpacked / "usr/bin/docker-registry").exists():
            download = ["apt-get", "download", "docker-registry"]
            if subprocess.run(download, cwd=folder, check=False).returncode:
                subprocess.run(["apt-get", "-qq", "update"], check=True)
                subprocess.run(download, cwd=folder, check=True)
            subprocess.run(["sh", "-c", 'dpkg-deb -x ./*.deb "$0"', unpacked], cwd=folder, check=True)
    return unpacked / "usr/bin/docker-registry"


@pytest.fixture(scope="module")
def registry(packaged, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("registry"), free_ports(1)[0]
    address = f"127.0.0.1:{port}"
    (folder / "users").write_text(f"reader:{PASSWORD_BCRYPT}\n")
    (folder / "login.json").write_text(json.dumps({"auths": {address: {"auth": LOGIN}}}))
    settings = {
        "version": "0.1",
        "http": {"addr": address},
        "storage": {"inmemory": {}},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(yaml.dump(settings))
    command = [shutil.which("docker-registry") or registry_program(), "serve", folder / "config.yml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not listens(port):
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.05)
            flags = ("--plain-http", "--registry-config=login.json")
            helm3(folder, "push", packaged / "demo-1.0.0.tgz", f"oci://{address}/charts", *flags)
            yield {"ref": f"oci://{address}/charts/demo", "plain_http": True}
        finally:
            server.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("source", ["repository", "registry"])
def test_a_chart_behind_a_login(request, source, run, ns, helm_on_path, tmp_path, monkeypatch):
    chart = {**request.getfixturevalue(source), "version": "1.0.0", "username": "reader", "password": PASSWORD}
    private = tmp_path / "private"
    private.mkdir()
    monkeypatch.setenv("HOME", str(private))
    monkeypatch.setattr(tempfile, "tempdir", str(private))

    def release(**more):
        return run("release", name="demo", namespace=ns, chart={**chart, **more})

    assert ids(release(password="wrong")) == ["chart-unavailable"]
    assert ids(release(version="9.9.9")) == ["chart-unavailable"]
    assert ids(release(version="")) == ["chart-version"]
    assert changed(release()) == ["create ConfigMap/motd"]
    assert changed(release()) == []
    assert PASSWORD not in helm_on_path.read_text()
    assert list(private.iterdir()) == []
