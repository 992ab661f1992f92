"""The two clusters of the samples, on an API server where no pod runs, and with a scripted Slurm."""

import functools
import json
import shutil
import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pyrage
import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import Completed, PodExec
from ansible_collections.slipway.slurm.plugins.module_utils._core.clock import Clock

from sandbox.process import run
from sandbox.tools import program
from tests.support.killing import Killed, watching
from tests.support.modules import crd, obj, ok, run_module
from tests.support.podless import Podless, podless
from tests.support.stored.samples import COMMITS, FIRST, FOLDER, PASSPHRASE, Capture

# No pod could serve it.
_NO_WEBHOOK = {"operator": {"overrides": {"webhook": {"enabled": False}}}}
_NAME, _INSTANCE = "app.kubernetes.io/name", "app.kubernetes.io/instance"
_ANSWERS = {"clusters": "cluster|10.0.0.1\n", "--summarize": "main|inact\n"}
# Within an hour of the samples' backups. An upgrade that resumes any later plans another backup, which needs pods.
_RESUMED_AT = datetime(2027, 1, 2, 17, tzinfo=UTC)


@dataclass
class Stage:
    """`commands` are those that Slurm has been given in the last run."""

    podless: Podless
    folder: Path
    commands: list = field(default_factory=list)

    @property
    def kube(self):
        return self.podless.kube

    def describe(self, capture, **changed):
        platform = capture.description["platform"]
        return {
            **capture.description,
            **(_NO_WEBHOOK if platform == "slinky" else {}),
            "charts": {"repository": str(self.podless.charts / platform)},
            "backup": {"folder": str(self.folder / capture.commit), "passphrase": PASSPHRASE},
            # This rollback waits in vain for the pod that makes the homes, and goes on with a warning.
            "timeout": 2 if capture.name == "migrate-rebuild-back" else 30,
            **changed,
        }

    def answer(self, *argv, **_):
        """A Slurm with no jobs, no nodes and one closed partition, which has registered with slurmdbd."""
        self.commands.append(" ".join(argv))
        return Completed(0, next((text for word, text in _ANSWERS.items() if word in argv), "").encode(), b"")

    def resume(self, capture, version, until, **changed):
        """Run from a version of the journal, up to a point that `until` accepts. Returns the points, and the result."""
        self.kube.apply(capture.secret_at(*version), force=True)
        self.commands.clear()
        points = []

        def at(point):
            points.append(point)
            if until(point):
                raise Killed

        try:
            with watching(at):
                description = self.describe(capture, **changed)
                return points, self.podless.run(capture.module, description, **capture.options)
        except Killed:
            return points, None


def _only_loopback(host, *rest, resolve=socket.getaddrinfo, **options):
    """The journals name the sandbox's directory, which no name server should be asked about."""
    if host != "127.0.0.1":
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return resolve(host, *rest, **options)


def _add_moco_server(podless):
    """The target of the database's move."""
    kube, api = podless.kube, "moco.cybozu.com/v1beta2"
    if not kube.serves(api, "MySQLCluster"):
        definitions = [crd("moco.cybozu.com", "MySQLCluster", ["v1beta2"])]
        ok(run_module("resources", {"kubeconfig": str(podless.server.kubeconfig), "definitions": definitions}))
    kube.apply(obj("MySQLCluster", "six-moco", "six", api))
    _add_pod(podless, "six", "mysqld", {_NAME: "mysql", _INSTANCE: "six-moco", "moco.cybozu.com/role": "primary"})


def _add_pod(podless, namespace, container, labels):
    """One that is ready, and runs nothing."""
    spec = {"containers": [{"name": container, "image": "example.test/app:1"}]}
    podless.kube.apply(obj("ServiceAccount", "default", namespace))
    podless.kube.apply(obj("Pod", container, namespace, metadata={"labels": labels}, spec=spec))
    running = [{"name": container, "ready": True, "state": {"running": {}}}]
    ready = [{"type": "Ready", "status": "True"}]
    status = {"status": {"phase": "Running", "conditions": ready, "containerStatuses": running}}
    words = ("patch", "pod", container, "-n", namespace, "--subresource=status", "-p", json.dumps(status))
    run(program("kubectl"), "--kubeconfig", podless.server.kubeconfig, *words)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    for commit in COMMITS:
        shutil.copytree(FOLDER / commit / "backups", folder / commit)
    with podless(tmp_path_factory.mktemp("charts"), operators=False) as server:
        made = Stage(server, folder)
        # scrypt takes a second, on purpose.
        decrypt = functools.cache(pyrage.passphrase.decrypt)
        elapsed = datetime.now(UTC) - _RESUMED_AT
        with (
            patch.object(Clock, "now", lambda _: datetime.now(UTC) - elapsed),
            patch.object(PodExec, "exec", made.answer),
            patch.object(pyrage.passphrase, "decrypt", decrypt),
            patch("socket.getaddrinfo", _only_loopback),
        ):
            for name, changed in (("rotate", {}), ("migrate-upgrade", {"version": "6.10.0", "identity": {}})):
                description = made.describe(Capture.of(FIRST, name), migrate={}, **changed)
                server.namespace(description["namespace"])
                ok(server.run("cluster", description))
                _add_pod(
                    server, description["namespace"], "slurmctld", {_NAME: "slurmctld", _INSTANCE: description["name"]}
                )
            _add_moco_server(server)
            yield made
