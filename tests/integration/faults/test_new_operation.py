"""The operation that docs/architecture.md shows gets the whole safety protocol, with none of its own."""

import re

from ansible_collections.slipway.slurm.plugins.module_utils._ansible.described_task import described_task
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import running
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.pods import end_pods
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact, Plan
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation, Step, no_approval
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Daemon

from sandbox.state import CHECKOUT
from tests.support.killing import Point, killed_at
from tests.support.modules import ids, obj, ok

USED = (running, end_pods, Ref, Action, Change, Impact, Plan, Operation, Step, no_approval, Daemon)


def test_it_previews_resumes_and_keeps_other_operations_out(cluster):
    names = {each.__name__: each for each in USED} | {"await_control_plane": lambda *_, **__: None}
    page = (CHECKOUT / "docs/architecture.md").read_text()
    exec(re.search(r"```python\n(def restart_rest.*?)```", page, re.DOTALL)[1], names)
    task = described_task(lambda params, context, description: names["restart_rest"](context, description))
    name = cluster.namespace()
    described = cluster.describe("slinky", name, version="1.2.1", nodes=[{"name": "cpu", "count": 0}], timeout=20)
    described["allow"] += ["version-skew"]
    ok(cluster.run("cluster", described))
    labels = {"app.kubernetes.io/name": "slurmrestd", "app.kubernetes.io/instance": name}
    cluster.kube.apply(obj("ServiceAccount", "default", name))
    pod = obj("Pod", "rest", name, metadata={"labels": labels}, spec={"containers": [{"name": "a", "image": "a"}]})
    cluster.kube.create(pod)

    def run(**options):
        connection = {"kubernetes": {"kubeconfig": str(cluster.server.kubeconfig)}}
        return execute(task, {"description": {**described, **connection}}, **options)

    assert [each["name"] for each in ok(run(check_mode=True))["changes"]] == ["slurmrestd"]
    assert cluster.kube.get(Ref.of(pod))
    with killed_at(Point("wait", False)):
        run()
    assert not cluster.kube.get(Ref.of(pod))
    assert ids(cluster.run("cluster", described)) == ["operation-unfinished"]
    cluster.kube.create(pod)
    assert ok(run())["changed"] and cluster.kube.get(Ref.of(pod))
    assert not ok(cluster.run("cluster", described))["changed"]
