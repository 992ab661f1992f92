"""Plans for Argo CD, against a real API server with the real Application CRD. Nothing syncs here."""

import functools
import os
import threading
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import ApiError, Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from sandbox import apiserver as apiservers
from sandbox import charts
from sandbox.tools import program
from tests.support.clusters import SLINKY
from tests.support.modules import MARKER, changed, ids, obj, ok, run_module, workload, write_chart


@pytest.fixture(scope="module")
def server():
    """Its own, since these tests need it first without Argo CD and then with it."""
    with apiservers.running() as running:
        yield running


@pytest.fixture(scope="module")
def kube(server):
    with closing(Kube(Connection({"kubeconfig": str(server.kubeconfig)}, {}))) as client:
        yield client


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    charts.package(folder := tmp_path_factory.mktemp("charts"))
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.fixture
def describe(server, repository, monkeypatch):
    monkeypatch.setenv("PATH", f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}")

    def describe(platform="slinky", version="1.2.1", login=(), **more):
        where = {"kubernetes": {"kubeconfig": str(server.kubeconfig)}, "allow": ["node-capacity", "storage-class"]}
        source = {"repository": f"{repository}/{platform}", **dict(login)}
        return {
            **SLINKY,
            **where,
            "platform": platform,
            "version": version,
            "delivery": "argocd",
            "charts": source,
            **more,
        }

    return describe


def plan(description):
    return run_module("cluster", {"description": description}, check=True)


def applications(description):
    written = ok(run_module("render", {"description": description}))["_files_to_write"]
    return list(yaml.safe_load_all(next(it["content"] for it in written if it["path"].endswith("applications.yaml"))))


def test_refused_where_argo_cd_is_absent(describe):
    assert ids(plan(describe())) == ["argocd-missing"]


@pytest.fixture(scope="module")
def argocd(server, shared):
    controller = workload("controller", "argocd")
    controller["metadata"]["labels"] = {"app.kubernetes.io/component": "application-controller"}
    objects = [obj("Namespace", "argocd"), controller, (shared / "data/argocd/applications.yaml").read_text()]
    ok(run_module("resources", {"kubeconfig": str(server.kubeconfig), "definitions": objects}))


@pytest.fixture
def applied(kube, argocd):
    refs = []
    yield lambda *apps: refs.extend(Ref.of(kube.apply(app)) for app in apps)
    for ref in refs:
        kube.delete(ref)


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "7.6.1"), ("sunk", "8.0.0")])
def test_applications_pass_the_real_crd_strictly(describe, kube, argocd, platform, version):
    for app in applications(describe(platform, version)):
        assert kube.apply(app, dry_run=True)["spec"] == app["spec"]
    app["spec"]["syncPolicy"]["automatic"] = {}
    with pytest.raises(ApiError, match="automatic"):
        kube.apply(app, dry_run=True)


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "8.0.0")])
def test_the_plan_lists_what_argo_cd_will_make(describe, server, argocd, platform, version):
    mark = server.audit.mark()
    result = plan(describe(platform, version, login={"username": "reader", "password": MARKER}))
    assert {"create Application/hpc-slurm", "create NodeSet"} <= {
        *changed(result),
        *(it.split("/")[0] for it in changed(result)),
    }
    assert sum(each.startswith("create Secret/slipway-repository-") for each in changed(result)) == 1
    assert "MARKER" not in str(result)
    assert server.audit.writes(mark) == []


def test_a_key_that_each_render_makes_anew_is_refused(describe, argocd):
    assert ids(plan(describe("sunk", "6.10.0"))) == ["replaces-key"]


def test_helm_keeps_off_an_applications_release(describe, applied):
    applied(applications(describe())[-1])
    assert ids(plan(describe(delivery="helm"))) == ["delivery-change"]


def test_one_release_has_one_application(describe, applied):
    applied(applications(describe())[-1])
    assert ids(plan(describe(argocd={"application": "second"}))) == ["owned-elsewhere"]
    assert ids(plan(describe(namespace="elsewhere"))) == ["name-taken"]


def test_an_application_from_git_is_left_to_git(describe, applied):
    app = applications(describe())[-1]
    app["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] = "root:argoproj.io/Application:argocd/hpc-slurm"
    applied(app)
    assert ids(plan(describe(slurm_conf={"MaxJobCount": 5}))) == ["application-in-git"]


def test_a_takeover_removes_the_parent_and_keeps_the_adopted_secret(describe, applied, kube):
    kube.create(obj("Namespace", "adopted"))
    kube.create(obj("Secret", "old-key", "adopted", stringData={"slurm.key": "x"}))
    app, other = (applications(describe(namespace=name))[-1] for name in ("adopted", "other"))
    app["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] = "root:argoproj.io/Application:argocd/hpc-slurm"
    app["status"] = {"resources": [{"version": "v1", "kind": "Secret", "name": "old-key", "namespace": "adopted"}]}
    applied(app, {**other, "metadata": {"name": "root", "namespace": "argocd"}})
    changing = describe(namespace="adopted", slurm_conf={"MaxJobCount": 5})
    assert ids(plan(changing)) == ["application-in-git", "deletes-stateful"]
    changing["adopted"] = {"parent_application": "root", "secrets": ["old-key"]}
    assert ids(plan(changing)) == ["removes-application"]
    changes = changed(plan({**changing, "allow": [*changing["allow"], "removes-application"]}))
    assert {"delete Application/root", "update Secret/old-key"} <= set(changes)
    assert "delete Secret/old-key" not in changes


def test_argo_cd_keeps_off_a_helm_release_until_nothing_of_it_is_left(describe, server, kube, argocd, tmp_path):
    kube.create(obj("Namespace", "helmed"))
    release = {"name": "hpc", "namespace": "helmed", "chart": {"ref": str(write_chart(tmp_path))}}
    values = {"objects": [obj("ConfigMap", "left", "helmed")]}
    description = describe(namespace="helmed")
    ok(run_module("release", {"kubeconfig": str(server.kubeconfig), **release, "values": values}))
    assert ids(plan(description)) == ["delivery-change"]
    kube.delete(Ref("v1", "ConfigMap", "left", "helmed"))
    ok(plan(description))
