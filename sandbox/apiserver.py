"""etcd and kube-apiserver: the start of every sandbox, and all that a test without pods needs."""

import json
import os
import secrets
import socket
import ssl
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox import audit
from sandbox.process import Daemons, run
from sandbox.tools import program

SERVICE_NETWORK = "10.252.0.0/22"

# Go programs spend much of their start collecting garbage at the default setting.
GO_ENVIRONMENT = {"GOGC": "200"}


@dataclass(frozen=True)
class ApiServer:
    """How to reach a running API server whose files are in `folder`."""

    folder: Path
    host: str

    @property
    def kubeconfig(self) -> Path:
        """For the user `admin`, who may do anything, and whom no part of the sandbox uses."""
        return self.folder / "kubeconfig"

    @property
    def system_kubeconfig(self) -> Path:
        """For the control plane, the node and the stand-ins, whose requests stay out of the audit log."""
        return self.folder / "system.kubeconfig"

    @property
    def token(self) -> str:
        return str(json.loads(self.kubeconfig.read_text())["users"][0]["user"]["token"])

    @property
    def ca_file(self) -> Path:
        return self.folder / "pki" / "apiserver.crt"

    @property
    def signing_key(self) -> Path:
        return self.folder / "service-accounts.key"

    @property
    def audit(self) -> audit.AuditLog:
        return audit.AuditLog(self.folder / "audit.log")

    def write_kubeconfig(self, path: Path, token: str) -> Path:
        """Write a kubeconfig for whoever holds a token, such as a service account with few rights."""
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [
                {"name": "sandbox", "cluster": {"server": self.host, "certificate-authority": str(self.ca_file)}}
            ],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def answers(self, path: str) -> bool:
        request = urllib.request.Request(self.host + path, headers={"Authorization": f"Bearer {self.token}"})
        try:
            tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca_file))
            urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request, timeout=5).close()
        except OSError:
            return False
        return True


def start(daemons: Daemons, folder: Path, address: str, port: int, *flags: str) -> ApiServer:
    """Start both programs, and return without waiting for them."""
    server = ApiServer(folder, f"https://{address}:{port}")
    admin, system = secrets.token_hex(16), secrets.token_hex(16)
    (folder / "tokens.csv").write_text(
        f'{admin},{audit.ADMIN},1,system:masters\n{system},sandbox,2,"system:masters,sandbox:system"\n'
    )
    server.write_kubeconfig(server.kubeconfig, admin)
    server.write_kubeconfig(server.system_kubeconfig, system)
    (folder / "audit-policy.json").write_text(json.dumps(audit.POLICY))
    run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", server.signing_key)

    env = {**GO_ENVIRONMENT, **os.environ}
    clients, peers = (f"http://127.0.0.1:{free}" for free in free_ports(2))
    daemons.start(
        *("etcd", program("etcd"), f"--data-dir={folder / 'etcd'}", "--unsafe-no-fsync", "--logger=zap"),
        *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}"),
        *(f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"),
        env=env,
    )
    daemons.start(
        *("kube-apiserver", program("kube-apiserver"), f"--etcd-servers={clients}"),
        *(f"--bind-address={address}", f"--advertise-address={address}", f"--secure-port={port}"),
        *(f"--cert-dir={server.ca_file.parent}", f"--token-auth-file={folder / 'tokens.csv'}"),
        *("--authorization-mode=RBAC", "--allow-privileged", f"--service-cluster-ip-range={SERVICE_NETWORK}"),
        *("--service-account-issuer=sandbox", f"--service-account-key-file={server.signing_key}"),
        f"--service-account-signing-key-file={server.signing_key}",
        *(f"--audit-policy-file={folder / 'audit-policy.json'}", f"--audit-log-path={server.audit.path}"),
        *("--audit-log-maxsize=100000", "--enable-priority-and-fairness=false", "--profiling=false"),
        *flags,
        env=env,
    )
    return server


def wait_until_ready(daemons: Daemons, server: ApiServer) -> None:
    daemons.wait_for(
        "the API server", lambda: server.answers("/readyz") and server.answers("/api/v1/namespaces/default")
    )


@contextmanager
def running() -> Iterator[ApiServer]:
    """An API server on free loopback ports. It has no controllers: no pod runs, and no namespace finishes deleting."""
    with tempfile.TemporaryDirectory(prefix="slipway-apiserver-") as name:
        folder = Path(name)
        daemons = Daemons(folder / "log")
        try:
            server = start(
                *(daemons, folder, "127.0.0.1", free_ports(1)[0]),
                # Endpoints may not be on loopback, and no controller makes the accounts that pods would need.
                *("--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"),
            )
            wait_until_ready(daemons, server)
            yield server
        finally:
            daemons.stop_all()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
