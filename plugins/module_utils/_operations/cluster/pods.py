"""Shells in a cluster's pods, and in helper pods made for the purpose."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..._clients.kube import in_parallel
from ..._clients.shell import Shell
from ..._model.description.cluster import Description
from ..._model.findings import Failure
from ..._model.objects import Object, Ref
from ..._model.pod_spec import runs
from ..._model.readiness import Target
from ..._model.tree import merge, pruned
from ..._platforms import owned
from ..._platforms.interface import Door
from ..wait import wait_for
from .polling import until
from .tools import Tools

_HELPER = "helper"
# A helper that a killed run left behind ends by itself, and lets go of its volume.
_IDLE = ["bash", "-c", "trap exit TERM; sleep 86400 & wait"]
CONFINED: Object = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def running_pod(tools: Tools, description: Description, door: Door) -> Object | None:
    pods = tools.kube.list("v1", "Pod", description.namespace, door.pods)
    return next((pod for pod in pods if runs(pod, door.container)), None)


def shell_in(tools: Tools, description: Description, pod: Object, container: str) -> Shell:
    return Shell(tools.kube, description.namespace, pod["metadata"]["name"], container, description.timeout)


def end_pods(tools: Tools, description: Description, pods: Iterable[Object]) -> None:
    """Delete them, and wait until they are gone. Their owners may have made others of the same names by then."""
    ending = {pod["metadata"]["uid"]: pod for pod in pods}
    in_parallel(tools.kube.delete_this, ending.values())

    def lacks() -> str | None:
        uids = {pod["metadata"]["uid"] for pod in tools.kube.list("v1", "Pod", description.namespace)}
        left = sorted(Ref.of(pod).name for uid, pod in ending.items() if uid in uids)
        return f"{len(left)} pods have not stopped, such as {left[0]}" if left else None

    if ending:
        until(tools, description, f"pods in {description.namespace}", lacks)


@contextmanager
def helper(tools: Tools, description: Description, purpose: str, spec: Object, container: Object) -> Iterator[Shell]:
    """An idle pod for the length of the block. Hold the cluster's Lease: a pod of the same purpose is replaced."""
    idle = {"restartPolicy": "Never", "automountServiceAccountToken": False, "enableServiceLinks": False}
    containers = [{**pruned(container), "name": _HELPER, "command": _IDLE}]
    name = f"{description.name}-slipway-{purpose}"
    pod = owned.manifest(description, "v1", "Pod", name, spec=merge(pruned(spec), idle, {"containers": containers}))
    end_pods(tools, description, filter(None, [tools.kube.get(Ref.of(pod))]))
    tools.kube.create(pod)
    try:
        wait_for(tools.kube, [Target("v1", "Pod", name, description.namespace)], description.timeout, tools.progress)
        yield shell_in(tools, description, pod, _HELPER)
    finally:
        with suppress(Failure):  # An error here would hide the run's own.
            tools.kube.delete(Ref.of(pod))
