import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.modules import MARKER, changed, crd, ids, obj, ok, workload, write_chart

ENCODED = base64.b64encode(MARKER.encode()).decode()


def shows_no_marker(result):
    text = json.dumps(result)
    return "s3cret" not in text and ENCODED not in text


def data_of(kube, name, namespace):
    return {
        key: base64.b64decode(value) for key, value in kube.get(Ref("v1", "Secret", name, namespace))["data"].items()
    }


def test_a_namespace_a_crd_and_its_objects_in_one_list(run, fresh, persists_nothing, apiserver):
    group = f"{fresh}.example.test"
    definitions = [
        obj("Widget", "w", api=f"{group}/v1", spec={"size": 1}),
        obj("Secret", "s", stringData={"password": MARKER}),
        workload("web", ports=[{"containerPort": 80}], env=[{"name": "A", "value": "1"}]),
        crd(group),
        obj("Namespace", fresh, metadata={"labels": {"a": "b"}}),
    ]
    with persists_nothing():
        foreseen = run("resources", check=True, definitions=definitions, namespace=fresh)
    done = run("resources", definitions=definitions, namespace=fresh)
    assert len(changed(done)) == 5
    assert foreseen == done
    assert shows_no_marker(done)
    mark = apiserver.audit.mark()
    assert changed(run("resources", definitions=definitions, namespace=fresh)) == []
    assert {request.verb for request in apiserver.audit.requests(mark)} == {"get"}

    definitions[0]["spec"]["colour"], definitions[3] = 2, crd(group, fields=("size", "colour"))
    assert len(changed(run("resources", definitions=definitions, namespace=fresh))) == 2


def test_what_the_server_rewrites_is_no_difference(run, ns, persists_nothing):
    definitions = [workload("web", ns, resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}}, args=[], env=None)]
    ok(run("resources", definitions=definitions))
    with persists_nothing():
        assert changed(run("resources", definitions=definitions)) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (obj("ConfigMap", "a", data={"x": "1", "y": "2"}), obj("ConfigMap", "a", data={"x": "1"})),
        (obj("Secret", "a", stringData={"x": "1", "y": "2"}), obj("Secret", "a", stringData={"x": "1"})),
        (obj("ConfigMap", "a", metadata={"labels": {"x": "1"}}), obj("ConfigMap", "a")),
        (workload("a", env=[{"name": "X"}, {"name": "Y"}]), workload("a", env=[{"name": "X"}])),
        (workload("a", env=[{"name": "X"}, {"name": "Y"}]), workload("a", env=[{"name": "Y"}, {"name": "X"}])),
        (workload("a", env=[{"name": "X", "value": "1"}]), workload("a", env=[{"name": "X"}])),
    ],
)
def test_a_field_no_longer_wanted_is_a_difference(run, ns, before, after):
    ok(run("resources", definitions=[before], namespace=ns))
    assert ok(run("resources", definitions=[after], namespace=ns))["changed"]
    assert not ok(run("resources", definitions=[after], namespace=ns))["changed"]


def test_a_conflict_names_its_owner(run, kube, ns):
    kube.apply(obj("ConfigMap", "a", ns, data={"x": "theirs"}), manager="somebody")
    ours = [obj("ConfigMap", "a", ns, data={"x": "ours"})]
    refused = run("resources", definitions=ours)
    assert ids(refused) == ["field-conflict"]
    assert '"somebody"' in refused["msg"]
    assert changed(run("resources", definitions=ours, force=True)) == ["update ConfigMap/a"]


def test_every_refusal_comes_before_any_write_and_shows_no_secret(run, ns, persists_nothing):
    definitions = [
        obj("ConfigMap", "good", ns),
        obj("ConfigMap", "bad", ns, dataa={}),
        obj("Secret", "pull", ns, type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": MARKER}),
        obj("Secret", "plain", ns, data={"password": MARKER}),
        workload("heavy", ns, resources={"limits": {"cpu": "lots"}}),
        obj("ConfigMap", "lost", f"{ns}-missing"),
        obj("Thing", "odd", ns, "none.example.test/v1"),
    ]
    with persists_nothing():
        result = run("resources", definitions=definitions)
    assert sorted(ids(result)) == [*["api-rejected"] * 4, "kind-not-served", "namespace-missing"]
    assert shows_no_marker(result)


def test_deleting_state_must_be_named(run, ns):
    definitions = [obj("Secret", "a", ns, stringData={"jwt.key": MARKER}), obj("ConfigMap", "a", ns)]
    ok(run("resources", definitions=definitions))
    gone = {"definitions": definitions, "state": "absent"}
    assert ids(run("resources", **gone, allow=["deletes-stateful"])) == ["deletes-stateful"]
    done = run("resources", **gone, allow=["deletes-stateful:Secret/a"])
    assert changed(done) == ["delete ConfigMap/a", "delete Secret/a"]
    assert shows_no_marker(done)
    assert changed(run("resources", **gone)) == []


def test_crd_guards(run, kube, ns):
    group = f"{ns}.example.test"
    ok(run("crd", definitions=[crd(group)], release="1.10.0"))
    widget = Ref.of(kube.create(obj("Widget", "w", ns, f"{group}/v1")))
    assert ids(run("crd", definitions=[crd(group, versions=["v2"])], release="2.0.0")) == ["drops-stored-version"]
    assert ids(run("crd", definitions=[crd(group)], release="1.9.0")) == ["crd-downgrade"]
    assert ids(run("crd", definitions=[obj("ConfigMap", "a", ns)])) == ["not-a-crd"]
    assert ids(run("crd", definitions=[crd(group)], state="absent")) == ["deletes-stateful"]
    kube.delete(widget)
    assert ok(run("crd", definitions=[crd(group)], state="absent"))["changed"]


def test_crds_from_a_chart(run, fresh, tmp_path, helm_on_path, persists_nothing):
    group = f"{fresh}.example.test"
    chart = write_chart(tmp_path / "chart", "1.2.0", widget=yaml.dump(crd(group)), other=yaml.dump(obj("Secret", "a")))
    (chart / "crds").mkdir()
    (chart / "crds" / "gadget.yaml").write_text(yaml.dump(crd(group, "Gadget")))
    assert len(changed(run("crd", chart={"ref": str(chart)}))) == 2
    with persists_nothing():
        assert changed(run("crd", chart={"ref": str(chart)})) == []
        assert set(ids(run("crd", chart={"ref": str(write_chart(chart, "1.1.2"))}))) == {"crd-downgrade"}


def test_secret_sets_generates_copies_and_leaves_the_rest(run, kube, ns, persists_nothing):
    kube.create(obj("Secret", "source", ns, data={"leaf": ENCODED}))
    wanted = {
        "name": "slurm",
        "namespace": ns,
        "string_data": {"user": "slurm", "password": MARKER},
        "data": {"binary": "/wA="},
        "generate": {"key": {"length": 40, "alphabet": "ab"}, "other": None},
        "copy": {"taken": {"name": "source", "key": "leaf"}},
    }
    with persists_nothing():
        foreseen = run("secret", check=True, **wanted)
    assert run("secret", **wanted) == foreseen
    assert changed(foreseen) == ["create Secret/slurm"]
    first = data_of(kube, "slurm", ns)
    assert (first["binary"], first["taken"], len(first["key"])) == (b"\xff\0", MARKER.encode(), 40)
    with persists_nothing():
        assert changed(run("secret", **wanted)) == []
    update = ok(run("secret", name="slurm", namespace=ns, string_data={"user": "root"}))
    assert data_of(kube, "slurm", ns) == {**first, "user": b"root"}
    assert [line for line in update["diff"][0]["after"].splitlines() if "changed" in line] == [
        "  user: '******** (changed)'"
    ]
    assert shows_no_marker([foreseen, update])


def test_racing_runs_generate_one_value(run, ns, apiserver):
    mark = apiserver.audit.mark()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: ok(run("secret", name="a", namespace=ns, generate={"key": {}})), range(6)))
    assert len([write for write in apiserver.audit.writes(mark) if write.code < 300]) == 1


def test_secret_refusals(run, ns):
    target = {"name": "a", "namespace": ns}
    ok(run("secret", **target, generate={"key": {}}, immutable=True))
    assert not ok(run("secret", **target, generate={"key": {}}, immutable=True))["changed"]
    refusals = [
        (["secret-immutable"], {"string_data": {"key": MARKER}}),
        (["secret-type"], {"type": "kubernetes.io/tls"}),
        (["invalid-argument"] * 2, {"string_data": {"pin": 7}, "data": {"key": MARKER}}),
        (["invalid-argument"], {"string_data": MARKER}),
        (["invalid-secret-key"], {"string_data": {"key": MARKER}, "generate": {"key": {}}}),
        (["secret-source-missing"], {"name": "b", "copy": {"key": {"name": "a", "key": "none"}}}),
        (["api-rejected"], {"name": "B!", "string_data": {"key": MARKER}}),
    ]
    for expected, arguments in refusals:
        result = run("secret", **{**target, **arguments})
        assert ids(result) == expected
        assert shows_no_marker(result)
