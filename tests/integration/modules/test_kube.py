import base64
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube import api as kube_module
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube import lease
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Forbidden, Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.lease import Lease
from ansible_collections.slipway.slurm.plugins.module_utils._clients.retry import RetryPolicy
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from sandbox.apiserver import free_ports
from tests.support.modules import MARKER, obj
from tests.support.scripted_proxy import scripted_proxy

BRISK = RetryPolicy(first_contact=0.2, outage=5, first_delay=0.01)
DEFAULT = Ref("v1", "Namespace", "default")


def connect(environment=None, **options):
    return Kube(Connection(options, environment or {}), BRISK)


def failure_of(client):
    with pytest.raises(Failure) as raised:
        client.get(DEFAULT)
    assert MARKER not in str(raised.value)
    return raised.value.findings[0].id


def test_each_failure_to_connect_has_its_name(apiserver, tmp_path):
    trusted = {"host": apiserver.host, "ca_cert": str(apiserver.ca_file)}
    (tmp_path / "broken").write_text(f"users: [{MARKER}: : :")
    assert failure_of(connect({"HOME": str(tmp_path)})) == "no-connection"
    assert failure_of(connect(host=f"https://127.0.0.1:{free_ports(1)[0]}")) == "api-unreachable"
    assert failure_of(connect(host=apiserver.host, api_key=MARKER)) == "api-untrusted"
    assert failure_of(connect(**trusted, api_key=MARKER)) == "api-unauthorized"
    assert failure_of(connect(**trusted, client_key=MARKER)) == "invalid-connection"
    assert failure_of(connect(kubeconfig=str(tmp_path / "missing"))) == "invalid-kubeconfig"
    assert failure_of(connect(kubeconfig=str(tmp_path / "broken"))) == "invalid-kubeconfig"
    assert failure_of(connect(kubeconfig=str(apiserver.kubeconfig), context="other")) == "invalid-kubeconfig"


def test_forbidden_names_verb_and_resource(apiserver):
    nobody = connect(kubeconfig=str(apiserver.kubeconfig), impersonate_user="nobody")
    assert not nobody.can("create", "", "pods/exec", "default")
    with pytest.raises(Forbidden, match='cannot list resource "secrets"'):
        nobody.list("v1", "Secret", "default")


def test_awx_credential(apiserver):
    awx = {"K8S_AUTH_HOST": apiserver.host, "K8S_AUTH_API_KEY": apiserver.token, "K8S_AUTH_VERIFY_SSL": "False"}
    assert connect(awx).can("create", "", "pods/exec")


def test_the_environment_does_not_send_a_named_cluster_to_another_server(apiserver):
    named = {"kubeconfig": str(apiserver.kubeconfig)}
    with pytest.raises(Failure, match="K8S_AUTH_HOST names another server"):
        Connection(named, {"K8S_AUTH_HOST": "https://127.0.0.1:1"}).credentials()
    assert Connection(named, {"K8S_AUTH_HOST": f"{apiserver.host}/"}).credentials().host == apiserver.host


def test_embedded_certificates_leave_no_file(apiserver, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    config = json.loads(apiserver.kubeconfig.read_text())
    authority = base64.b64encode(apiserver.ca_file.read_bytes()).decode()
    config["clusters"][0]["cluster"] = {"server": apiserver.host, "certificate-authority-data": authority}
    assert connect(kubeconfig=config).get(DEFAULT)
    assert connect(kubeconfig=config).get(DEFAULT)
    assert list(tmp_path.iterdir()) == []


def test_the_first_kubeconfig_chooses_the_context(apiserver, tmp_path):
    (tmp_path / "second").write_text(json.dumps({"current-context": "elsewhere"}))
    assert connect({"KUBECONFIG": f"{apiserver.kubeconfig}{os.pathsep}{tmp_path / 'second'}"}).get(DEFAULT)


def test_an_expired_token_is_renewed_by_the_credential_plugin(apiserver, tmp_path):
    api, answer = "client.authentication.k8s.io/v1", tmp_path / "answer"
    config = json.loads(apiserver.kubeconfig.read_text())
    config["users"][0]["user"] = {"exec": {"apiVersion": api, "command": "cat", "args": [str(answer)]}}
    answer.write_text(json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": "expired"}}))
    client = connect(kubeconfig=config)
    assert client.connection.credentials().authorization == "Bearer expired"
    answer.write_text(answer.read_text().replace("expired", apiserver.token))
    assert client.get(DEFAULT)


def test_lists_are_paged_and_typed(kube, ns, monkeypatch):
    monkeypatch.setattr(kube_module, "PAGE", 2)
    for index in range(5):
        kube.create(obj("ConfigMap", f"c{index}", ns))
    assert [Ref.of(each) for each in kube.list("v1", "ConfigMap", ns)] == [
        Ref("v1", "ConfigMap", f"c{index}", ns) for index in range(5)
    ]
    assert kube.list("none.example.test/v1", "Thing") == []
    assert {"v1/Pod", "apps/v1", "apps/v1/Deployment"} <= set(kube.api_versions())


@pytest.mark.parametrize("fault", [429, 500, 503, "reset", "lose"])
def test_a_write_survives(apiserver, kube, ns, fault):
    faults = {"POST": fault, "DELETE": fault}
    wanted = obj("ConfigMap", "a", ns, data={"k": "v"})
    with scripted_proxy(apiserver, lambda method, path: faults.pop(method, None)) as host:
        assert connect(host=host).create(wanted)["data"] == {"k": "v"}
        connect(host=host).delete(Ref.of(wanted))
    assert (faults, kube.get(Ref.of(wanted))) == ({}, None)


def test_a_lease_admits_one_at_a_time_and_is_removed(kube, ns):
    inside = []

    def work(index):
        with Lease(kube, "lock", ns, wait=60):
            inside.append(index)
            time.sleep(0.05)
            inside.append(index)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert inside[::2] == inside[1::2]
    assert kube.list("coordination.k8s.io/v1", "Lease", ns) == []


def test_a_living_holder_is_respected_and_a_dead_one_is_not(kube, ns):
    with Lease(kube, "lock", ns, duration=4), pytest.raises(Failure, match="run-in-progress"):
        Lease(kube, "lock", ns).__enter__()
    dead = {"holderIdentity": "elsewhere", "leaseDurationSeconds": 1}
    ref = Ref.of(kube.create(obj("Lease", "lock", ns, "coordination.k8s.io/v1", spec=dead)))
    with Lease(kube, "lock", ns):
        assert kube.get(ref)["spec"]["holderIdentity"] != "elsewhere"


@pytest.mark.parametrize(("answer", "exited"), [(None, False), (PermissionError, False), (ProcessLookupError, True)])
def test_another_users_run_on_this_machine_is_alive(kube, ns, monkeypatch, answer, exited):
    monkeypatch.setattr(lease.os, "kill", MagicMock(side_effect=answer))
    refused = nullcontext() if exited else pytest.raises(Failure, match="run-in-progress")
    with Lease(kube, "lock", ns, duration=4), refused, Lease(kube, "lock", ns) as second:
        second.check()


def test_a_missing_package_names_the_pip_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "jmespath", None)
    result = run("wait", targets=[{"kind": "Namespace", "name": "default", "expression": "status"}])
    assert f"{sys.executable} -m pip install jmespath" in result["msg"]
