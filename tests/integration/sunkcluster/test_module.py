"""The module sunk_cluster against a real API server that serves each shape of the resource in turn."""

import subprocess
from contextlib import closing

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from sandbox import apiserver as apiservers
from sandbox import charts
from sandbox.tools import program
from tests.support.clusters import desired
from tests.support.modules import changed, ids, ok, run_module
from tests.support.sunkcluster import CONTROL, CPU, EXAMPLE

REF = Ref("sunk.coreweave.com/v1alpha1", "SunkCluster", "example", "tenant-slurm")
PODS = {"resources": {"cpu": 4, "memory": "8Gi"}}
FIELDS = {
    "sunk_version": "8.0.0",
    "ubuntu_version": 24.04,
    "nodes": EXAMPLE["nodes"],
    "storage": {
        "home_dir": {"path": "/mnt/home", "size": "1Ti"},
        "additional_mounts": [{"path": "/mnt/data", "size": "1Ti"}],
    },
    "login": {
        "groups": [{"name": "slurm-users"}, {"name": "sudo-users", "user_pods": False, "group_pod": True}],
        "sudo_groups": ["sudo-users"],
        "access": {"annotations": {"example.com/annotation": "value"}},
        "user_pods": PODS,
        "group_pods": PODS,
    },
}


@pytest.fixture(scope="module")
def server():
    """Its own, since other suites put other definitions under SUNK's names."""
    with apiservers.running() as running:
        yield running


@pytest.fixture(scope="module")
def kube(server):
    with closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))) as client:
        yield client


@pytest.fixture(scope="module", params=["reference", "current"])
def shape(request, server, tmp_path_factory):
    charts.package(folder := tmp_path_factory.mktemp("charts"))
    command = [
        program("helm"),
        "template",
        folder / "sunk/sunk-self-service-1.0.0.tgz",
        f"--set=schema={request.param}",
    ]
    objects = yaml.safe_load_all(subprocess.run(command, capture_output=True, check=True).stdout)
    crds = [each for each in objects if each and each["kind"] == "CustomResourceDefinition"]
    for state in ("absent", "present"):
        allow = [f"deletes-stateful:CustomResourceDefinition/{each['metadata']['name']}" for each in crds]
        ok(
            run_module(
                "resources", {"kubeconfig": str(server.kubeconfig), "definitions": crds, "state": state, "allow": allow}
            )
        )
        if state == "absent":
            subprocess.run(
                [program("kubectl"), f"--kubeconfig={server.kubeconfig}", "wait", "--for=delete", "crd", "--all"],
                check=False,
            )
    return request.param


@pytest.fixture
def run(server, kube, shape):
    def run(check=False, **more):
        arguments = {"kubeconfig": str(server.kubeconfig), "name": "example", "wait": False, **FIELDS, **more}
        return run_module("sunk_cluster", arguments, check)

    yield run
    kube.delete(REF)


def paths(result):
    return [(each["id"], each["path"]) for each in result["findings"] if each["severity"] == "blocker"]


def test_check_mode_then_create_then_nothing(run, server, kube, shape):
    mark = server.audit.mark()
    planned = run(check=True)
    assert "create SunkCluster/example" in changed(planned)
    assert server.audit.writes(mark) == []
    assert changed(run()) == changed(planned)
    login = kube.get(REF)["spec"]["login"]
    assert ("access" in login, "access" in login["userPods"]) == (shape == "reference", shape == "current")
    if shape == "reference":
        assert yaml.safe_load(planned["diff"][-1]["after"]) == desired(EXAMPLE).files["manifest.yaml"]
    mark = server.audit.mark()
    assert changed(run()) == []
    assert server.audit.writes(mark) == []


def test_the_served_schema_decides(run, shape):
    older_only = {"cert_manager": {"enabled": False}, "nodes": [{**CONTROL, "name": "c" * 31}]}
    newer_only = {"login": {"user_pods": {"access": {"annotations": {"a": "b"}}}}}
    newer_only["nodes"] = [{**CONTROL, "instance_type": "b300-8x"}]
    taken, refused, named = {
        "reference": (older_only, newer_only, ["login.user_pods.access.annotations", "nodes[0].instance_type"]),
        "current": (newer_only, older_only, ["cert_manager.enabled", "nodes[0].name"]),
    }[shape]
    assert paths(run(**refused)) == [("unsupported-setting", path) for path in named]
    ok(run(**taken))


def test_what_may_not_change(run, kube):
    ok(run())
    control, gpu = EXAMPLE["nodes"]
    small = {
        "home_dir": {"path": "/mnt/home", "size": "1023Gi"},
        "additional_mounts": [{"path": "/mnt/data", "size": "1T"}],
    }
    assert paths(run(nodes=[control, {**gpu, "instance_type": "h200"}], storage=small)) == [
        ("immutable-setting", "nodes[1].instance_type"),
        ("volume-shrink", "storage.home_dir.size"),
        ("volume-shrink", "storage.additional_mounts[0].size"),
    ]
    assert paths(run(nodes=[gpu])) == [("no-control-plane", "nodes")]
    assert "add 'deletes-stateful:NodePool/gpu' to allow" in run(nodes=[control])["msg"]
    assert ids(run(name="second")) == ["sunkcluster-exists"]
    assert kube.get(REF)["metadata"]["generation"] == 1


def test_an_upgrade_needs_consent_and_has_no_way_back(run, kube):
    ok(run())
    assert paths(run(sunk_version="8.3.0")) == [("version-change", "sunk_version")]
    (change,) = ok(run(sunk_version="8.3.0", allow=["version-change"]))["changes"]
    assert (change["impact"], change["detail"]) == ("rolls-nodes", "rolls 4 nodes, each once idle")
    assert kube.get(REF)["spec"]["slurmVersion"] == "v25.11.8-coreweave.2"
    assert ids(run(allow=["version-change"])) == ["downgrade"]


def test_a_group_that_somebody_else_added_is_named(run, kube):
    ok(run(nodes=[CONTROL]))
    theirs = {
        **desired(EXAMPLE).files["manifest.yaml"],
        "spec": {"nodes": [{"name": "cpu", "instanceType": "epyc", "count": 1}]},
    }
    kube.apply(theirs, manager="console")
    assert ids(run(nodes=[CONTROL])) == ["group-not-described"]
    ok(run(nodes=[CONTROL, CPU]))


def test_a_wait_is_bounded(run):
    result = run(wait=True, wait_timeout=1)
    assert ids(result) == ["wait-timeout"]
    assert "the operator has not seen the current generation" in result["msg"]


def test_deletion_needs_the_clusters_name(run, kube):
    ok(run())
    assert ids(run(state="absent", allow=["deletes-stateful"])) == ["deletes-stateful"]
    consent = {"state": "absent", "wait": True, "allow": ["deletes-stateful:SunkCluster/example"]}
    assert changed(run(check=True, **consent)) == ["delete SunkCluster/example"]
    assert kube.get(REF)
    assert changed(run(**consent)) == ["delete SunkCluster/example"]
    assert changed(run(**consent)) == []
