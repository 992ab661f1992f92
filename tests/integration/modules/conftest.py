import os
import secrets
from contextlib import closing, contextmanager

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection

from tests.support.modules import obj, run_module


@pytest.fixture(autouse=True)
def only_the_test_cluster(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("K8S_AUTH_", "KUBERNETES_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))


@pytest.fixture(scope="session")
def kube(apiserver):
    with closing(Kube(Connection({"kubeconfig": str(apiserver.kubeconfig)}, {}))) as client:
        yield client


@pytest.fixture
def fresh():
    """A name that nothing has."""
    return f"t{secrets.token_hex(4)}"


@pytest.fixture
def ns(kube, fresh):
    kube.create(obj("Namespace", fresh))
    return fresh


@pytest.fixture
def run(apiserver):
    def run(module, check=False, **arguments):
        connection = {} if "host" in arguments else {"kubeconfig": str(apiserver.kubeconfig)}
        return run_module(module, {**connection, **arguments}, check)

    return run


@pytest.fixture
def persists_nothing(apiserver):
    @contextmanager
    def guard():
        mark = apiserver.audit.mark()
        yield
        assert apiserver.audit.requests(mark)
        assert apiserver.audit.writes(mark) == []

    return guard


@pytest.fixture
def helm_on_path(helm, tmp_path, monkeypatch):
    """Helm 3, then 4, behind a script that notes its command lines in the file returned."""
    script, calls = tmp_path / "bin" / "helm", tmp_path / "helm-calls"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec {helm} "$@"\n')
    script.chmod(0o755)
    calls.touch()
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return calls
