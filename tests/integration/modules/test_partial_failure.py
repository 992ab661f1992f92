"""A task that fails reports exactly what it changed, and a plan's deletions follow its policy."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import Chart, ReleaseSpec
from ansible_collections.slipway.slurm.plugins.module_utils._resources.deletions import (
    GUARDED,
    UNGUARDED,
    DeletionPolicy,
)
from ansible_collections.slipway.slurm.plugins.module_utils._resources.release import plan_release

from tests.support.faults.proxy import proxy
from tests.support.modules import crd, obj, ok, run_module, workload, write_chart


@pytest.fixture
def refusing(apiserver):
    """Runs a module through a proxy that refuses each real write whose method and address contain `refused`."""

    def run(refused, module, **arguments):
        def fault(method, target):
            return 403 if method != "GET" and "dryRun" not in target and refused in f"{method} {target}" else None

        with proxy(apiserver, fault) as server:
            result = run_module(module, {"kubeconfig": str(server.kubeconfig), **arguments})
        assert server.injected
        assert result["failed"]
        assert result["changed"] == bool(result["changes"])
        assert not any("may be incomplete" in each["detail"] for each in result["changes"])
        return sorted(f"{each['action']} {each['kind']}/{each['name']}" for each in result["changes"])

    return run


def config(name, value="1"):
    return obj("ConfigMap", name, data={"x": value})


def test_resources_reports_the_objects_written_before_and_beside_a_refused_one(refusing, fresh, kube):
    definitions = [obj("Namespace", fresh), config("a"), config("b"), workload("web")]
    reported = refusing("configmaps/b", "resources", definitions=definitions, namespace=fresh)
    assert reported == ["create ConfigMap/a", f"create Namespace/{fresh}"]
    assert [each["metadata"]["name"] for each in kube.list("v1", "ConfigMap", fresh)] == ["a"]
    assert kube.list("apps/v1", "Deployment", fresh) == []


def test_resources_reports_only_the_deletions_that_were_made(refusing, run, ns):
    wanted = {"definitions": [config("a"), config("b")], "namespace": ns}
    ok(run("resources", **wanted))
    assert refusing("configmaps/b", "resources", **wanted, state="absent") == ["delete ConfigMap/a"]


def test_a_refused_first_write_is_no_change(refusing, ns):
    assert refusing("configmaps", "resources", definitions=[config("a")], namespace=ns) == []
    assert refusing("secrets", "secret", name="s", namespace=ns, string_data={"key": "value"}) == []
    assert refusing("customresourcedefinitions", "crd", definitions=[crd(f"{ns}.example.test")]) == []


@pytest.fixture
def demo(fresh, tmp_path, helm_on_path):
    chart = {"ref": str(write_chart(tmp_path / "chart"))}
    return lambda *objects: {"name": "demo", "namespace": fresh, "chart": chart, "values": {"objects": list(objects)}}


def test_release_reports_what_helm_wrote_before_it_failed(refusing, run, demo, fresh):
    first = demo(config("a"), workload("web"))
    assert refusing("leases", "release", **first, create_namespace=True) == [f"create Namespace/{fresh}"]
    ok(run("release", **first))
    second = demo(config("a", "2"), workload("web", image="example.test/app:2"))
    assert refusing("secrets", "release", **second) == []  # Helm stores its record before it writes an object.
    assert refusing("deployments", "release", **second) == ["update ConfigMap/a"]


@pytest.fixture
def planned(tools, demo):
    def plan(objects, deletions=GUARDED):
        wanted = demo(*objects)
        spec = ReleaseSpec("demo", wanted["namespace"], Chart(**wanted["chart"]), wanted["values"])
        return plan_release(tools.kube, tools.helm, spec, deletions=deletions).plan

    return plan


def test_the_policy_decides_which_deletions_are_hazards(planned, ns):
    planned([obj("Secret", "key", stringData={"password": "x"})]).apply()

    def seen(deletions):
        plan = planned([], deletions)
        return [each.ref.subject for each in plan.changes], [each.id for each in plan.findings]

    assert seen(GUARDED) == (["Secret/key"], ["deletes-stateful"])
    assert seen(UNGUARDED) == (["Secret/key"], [])
    assert seen(DeletionPolicy(kept=[Ref("v1", "Secret", "key", ns)])) == ([], [])


def test_a_disposable_object_is_replaced_only_where_it_cannot_be_updated(planned, kube, ns):
    ref = Ref("v1", "ConfigMap", "a", ns)
    policy = DeletionPolicy(disposable=[ref])
    planned([config("a")]).apply()
    uid = kube.get(ref)["metadata"]["uid"]
    planned([{**config("a", "2"), "immutable": True}], policy).apply()
    assert kube.get(ref)["metadata"]["uid"] == uid
    assert [each.id for each in planned([config("a", "3")]).findings] == ["api-rejected"]
    plan = planned([config("a", "3")], policy)
    assert plan.findings == ()
    plan.apply()
    assert kube.get(ref)["data"] == {"x": "3"}
