"""What needs a real kubelet. The API server answers only inside the sandbox, so the calls are made there."""

import sys

import pytest

from sandbox.image.archive import SLURM
from tests.support.modules import obj

NAMESPACE = "modules-pods"
PRELUDE = f"""
import os
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import PodExec
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.readiness import Target
from ansible_collections.slipway.slurm.plugins.module_utils._resources.wait import wait_for

kube = Kube(Connection({{}}, os.environ))
wait_for(kube, [Target("v1", "Pod", "idle", "{NAMESPACE}")], 120)

def run(*argv, pod="idle", **options):
    return PodExec(kube, "{NAMESPACE}", pod, "main").exec(*argv, **options)
"""


@pytest.fixture(scope="module")
def inside(sandbox):
    def inside(code, check=True):
        return sandbox.run(sys.executable, "-c", PRELUDE + code, env={"PYTHONPATH": ".collections"}, check=check)

    container = {"name": "main", "image": SLURM}
    sandbox.apply(obj("Namespace", NAMESPACE), obj("ServiceAccount", "idle", NAMESPACE))
    sandbox.apply(obj("Pod", "idle", NAMESPACE, spec={"serviceAccountName": "idle", "containers": [container]}))
    yield inside
    sandbox.remove_namespace(NAMESPACE)


def test_exec_is_binary_safe_and_ends_its_input(inside):
    code = """
data = os.urandom(3_000_000)
done = run("sh", "-c", "cat; echo oops >&2; exit 3", stdin=data)
print(done.code, done.stdout == data, done.stderr, run("cat").code)
"""
    assert inside(code).stdout == "3 True b'oops\\n' 0\n"


def test_exec_gives_the_output_and_nothing_else(inside):
    assert inside('print(run("printf", "%s", "a b;$c").stdout)').stdout == "b'a b;$c'\n"


def test_a_stream_takes_a_secret_and_a_fed_input(inside):
    code = f"""
pod, data = PodExec(kube, "{NAMESPACE}", "idle", "main"), os.urandom(3_000_000)
pod.text("cat >/tmp/fed", feed=lambda write: write(data))
print(b"".join(pod.stream('printf %s "$secret"; cat - /tmp/fed', secret=b"s", stdin=b"in")) == b"sin" + data)
"""
    assert inside(code).stdout == "True\n"


@pytest.mark.parametrize(
    ("call", "id"),
    [
        ('run("sleep", "30", timeout=1)', "exec-timeout"),
        ('run("true", pod="none")', "api-not-found"),
        # The builtin replaces the shell that would print the end marker.
        ('run("exec", "echo", "half")', "exec-interrupted"),
    ],
)
def test_exec_failures_are_named(inside, call, id):
    assert f"[{id}]" in inside(call, check=False).stderr
