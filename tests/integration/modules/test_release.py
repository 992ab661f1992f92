import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.cli import Helm, HelmError
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.modules import MARKER, changed, crd, ids, obj, ok, workload, write_chart
from tests.support.scripted_proxy import scripted_proxy

CLAIM = obj(
    "PersistentVolumeClaim", "state", spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}}
)
RANDOM = """
apiVersion: v1
kind: Secret
metadata: {name: made}
data: {%s: {{ randAlpha 12 | b64enc }} }
"""
LOOKED_UP = """
apiVersion: v1
kind: ConfigMap
metadata: {name: echo}
data:
  seen: {{ dig "data" "x" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "source") }}
  apps: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}
"""


@pytest.fixture
def chart(tmp_path):
    return write_chart(tmp_path / "chart")


@pytest.fixture
def release(run, fresh, chart, helm_on_path):
    def release(*objects, **more):
        wanted = {"name": "demo", "namespace": fresh, "chart": {"ref": str(chart)}, "values": {"objects": objects}}
        return run("release", **json.loads(json.dumps({**wanted, **more})))

    return release


def revision(result):
    return ok(result)["release"]["revision"]


def test_life_of_a_release(release, run, kube, fresh, persists_nothing, helm_on_path):
    group = f"{fresh}.example.test"
    objects = [
        workload("web", resources={"limits": {"cpu": 0.5}}),
        obj("Widget", "w", api=f"{group}/v1", spec={"size": 2000000}),
        obj("Secret", "conf", stringData={"sssd.conf": MARKER}),
        obj("ConfigMap", "conf", data={"x": "1", "y": "2"}),
    ]
    web, widget = Ref("apps/v1", "Deployment", "web", fresh), Ref(f"{group}/v1", "Widget", "w", fresh)
    with persists_nothing():
        foreseen = release(*objects, check=True, create_namespace=True)
    ok(run("crd", definitions=[crd(group)]))
    done = release(*objects, create_namespace=True)
    assert (len(changed(done)), done["diff"]) == (5, foreseen["diff"])
    assert "s3cret" not in json.dumps(done) + helm_on_path.read_text()

    helm_on_path.write_text("")
    with persists_nothing():
        assert changed(release(*objects)) == []
    assert helm_on_path.read_text() == ""

    kube.patch(web, {"spec": {"replicas": 5}})
    kube.patch(widget, {"spec": {"size": 5}})
    kube.delete(Ref("v1", "Secret", "conf", fresh))
    repaired = release(*objects)
    assert changed(repaired) == ["create Secret/conf", "update Deployment/web", "update Widget/w"]
    assert (revision(repaired), kube.get(web)["spec"]["replicas"]) == (1, 1)

    kube.patch(widget, {"spec": {"size": 5}})
    kube.patch(web, {"spec": {"replicas": 5}})
    del objects[3]["data"]["y"]
    upgraded = release(*objects)
    assert changed(upgraded) == ["update ConfigMap/conf", "update Deployment/web", "update Widget/w"]
    assert (revision(upgraded), kube.get(widget)["spec"]) == (2, {"size": 2000000})
    assert kube.get(Ref("v1", "ConfigMap", "conf", fresh))["data"] == {"x": "1"}
    assert changed(release(*objects)) == []

    assert len(changed(release(state="absent"))) == 4
    assert (kube.get(web), changed(release(state="absent"))) == (None, [])


def test_the_guard_follows_helms_keep_policy(release, kube, ns, persists_nothing):
    claim = Ref("v1", "PersistentVolumeClaim", "state", ns)
    ok(release(CLAIM))
    with persists_nothing():
        assert ids(release(allow=["deletes-stateful"])) == ["deletes-stateful"]
        assert ids(release(state="absent")) == ["deletes-stateful"]
    kube.patch(claim, {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    assert ids(release(state="absent")) == ["deletes-stateful"]  # An uninstall reads the manifest alone.
    assert changed(release()) == ["update Release/demo"]
    assert "deletionTimestamp" not in kube.get(claim)["metadata"]


def test_random_fields_are_no_difference_and_no_key_is_replaced(release, chart, ns, persists_nothing):
    write_chart(chart, made=RANDOM % "slurm.key", echo=LOOKED_UP)
    ok(release())
    with persists_nothing():
        assert changed(release()) == []
        assert ids(release(obj("ConfigMap", "new"))) == ["replaces-key"]
    volatile = [{"kind": "Secret", "name": "made", "path": "data.*"}]
    assert changed(release(obj("ConfigMap", "new"), volatile=volatile)) == [
        "create ConfigMap/new",
        "update Secret/made",
    ]


def test_lookups_and_edited_templates_are_seen(release, kube, chart, ns):
    write_chart(chart, echo=LOOKED_UP)
    ok(release())
    kube.create(obj("ConfigMap", "source", ns, data={"x": "something"}))
    assert changed(release()) == ["update ConfigMap/echo"]
    assert kube.get(Ref("v1", "ConfigMap", "echo", ns))["data"] == {"seen": "something", "apps": "true"}
    write_chart(chart, echo=yaml.dump(obj("ConfigMap", "echo")))
    assert changed(release()) == ["update ConfigMap/echo"]
    assert ok(release(obj("Thing", "t", api="none.example.test/v1"), check=True))["changed"]


def test_refusals_come_before_any_write(release, kube, ns, persists_nothing):
    kube.create(obj("ConfigMap", "argo", ns, metadata={"annotations": {"argocd.argoproj.io/tracking-id": "a"}}))
    kube.create(obj("ConfigMap", "theirs", ns))
    with persists_nothing():
        result = release(obj("ConfigMap", "argo"), obj("ConfigMap", "theirs"), obj("ConfigMap", "GPU_a"))
    assert ids(result) == ["owned-by-argocd", "owned-elsewhere", "api-rejected"]


def test_two_runs_at_once_make_one_revision(release, fresh):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: release(CLAIM, create_namespace=True), range(2)))
    assert [revision(result) for result in results] == [1, 1]


def test_a_pending_release_is_left_to_its_helm_and_recovered_with_consent(release, kube, ns, chart, helm, apiserver):
    hook = obj("Job", "hook", api="batch/v1", metadata={"annotations": {"helm.sh/hook": "post-install"}})
    hook["spec"] = {"template": {"spec": {**workload("a")["spec"]["template"]["spec"], "restartPolicy": "Never"}}}
    write_chart(chart, claim=yaml.dump(CLAIM), hook=yaml.dump(hook))
    command = [helm, "install", "demo", chart, "-n", ns, "--kubeconfig", apiserver.kubeconfig]
    with subprocess.Popen(command, env={"HOME": str(chart.parent)}) as theirs:
        try:
            while not kube.list("batch/v1", "Job", ns):
                with pytest.raises(subprocess.TimeoutExpired):
                    theirs.wait(0.1)
            assert ids(release()) == ["release-busy"]
        finally:
            theirs.kill()
    (before,) = kube.list("v1", "PersistentVolumeClaim", ns)
    write_chart(chart, hook="")
    assert ok(release(allow=["release-busy"]))["release"]["status"] == "deployed"
    (after,) = kube.list("v1", "PersistentVolumeClaim", ns)
    assert (after["metadata"]["uid"], after["metadata"].get("deletionTimestamp")) == (before["metadata"]["uid"], None)


@pytest.mark.parametrize(
    ("method", "place", "fault"),
    [("POST", "/secrets", "lose"), ("", "/configmaps/a", 502), ("PUT", "/secrets/", "reset")],
)
def test_a_fault_in_the_middle_of_helm_is_overcome(release, kube, ns, apiserver, helm_on_path, method, place, fault):
    left = [fault]

    def fault_for(verb, path):
        hit = left and "upgrade" in helm_on_path.read_text() and method in ("", verb) and place in path
        return left.pop() if hit else None

    with scripted_proxy(apiserver, fault_for) as host:
        assert ok(release(obj("ConfigMap", "a"), host=host))["release"]["status"] == "deployed"
    assert (left, changed(release(obj("ConfigMap", "a")))) == ([], [])


def test_helm_takes_awxs_token(release, ns, apiserver, helm_on_path, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_API_KEY", apiserver.token)
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(apiserver.ca_file))
    assert revision(release(CLAIM, host=apiserver.host)) == 1
    assert apiserver.token not in helm_on_path.read_text()


def test_a_missing_or_old_helm_is_named(run, ns, chart, tmp_path, monkeypatch):
    wanted = {"name": "demo", "namespace": ns, "chart": {"ref": str(chart)}}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ids(run("release", **wanted)) == ["helm-missing"]
    (tmp_path / "helm").write_text('#!/bin/sh\n[ "$1" = version ] && echo v3.9.4')
    (tmp_path / "helm").chmod(0o755)
    assert ids(run("release", **wanted)) == ["helm-too-old"]


def test_a_kind_that_is_served_a_moment_late_is_installed(release, run, kube, fresh, monkeypatch):
    group, upgrade, refusals = f"{fresh}.example.test", Helm.upgrade, []

    def early(*arguments):
        try:
            upgrade(*arguments)
        except HelmError as error:
            refusals.append(error.output)
            ok(run("crd", definitions=[crd(group)]))
            raise

    monkeypatch.setattr(Helm, "upgrade", early)
    assert revision(release(obj("Widget", "late", api=f"{group}/v1"), create_namespace=True)) == 1
    assert "no matches for kind" in refusals[0]
    assert kube.get(Ref(f"{group}/v1", "Widget", "late", fresh))
