"""Finds a cluster's workloads and pods, enters and deletes pods, and makes helper pods."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from .._clients.kube.api import in_parallel
from .._clients.pod_exec import PodExec, find_pod
from .._config.description.cluster import Description
from .._core.findings import Failure
from .._core.objects import Object, Ref
from .._core.tree import merge, pruned
from .._kubernetes.readiness import Target
from .._platforms.base import owned
from .._platforms.base.interface import Daemon, ExecTarget, Live
from .._platforms.registry import PLATFORMS
from .._resources.wait import wait_for
from .clients import Clients
from .waiting import until

_HELPER = "helper"
# A helper that a killed run left behind ends by itself, and lets go of its volume.
_IDLE = ["bash", "-c", "trap exit TERM; sleep 86400 & wait"]
CONFINED: Object = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
NON_ROOT: Object = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}


def running_pod(clients: Clients, description: Description, exec_target: ExecTarget) -> Object | None:
    return find_pod(clients.kube, description.namespace, exec_target.pods, exec_target.container)


def shell_in(clients: Clients, description: Description, pod: Object, container: str) -> PodExec:
    return PodExec(clients.kube, description.namespace, pod["metadata"]["name"], container, description.timeout)


def end_pods(clients: Clients, description: Description, pods: Iterable[Object]) -> None:
    """Deletes the pods and waits until they are gone. Their owners may have made others of the same names by then."""
    ending = {pod["metadata"]["uid"]: pod for pod in pods}
    in_parallel(clients.kube.delete_this, ending.values())

    def pending() -> str | None:
        uids = {pod["metadata"]["uid"] for pod in clients.kube.list("v1", "Pod", description.namespace)}
        left = sorted(Ref.of(pod).name for uid, pod in ending.items() if uid in uids)
        return f"{len(left)} pods have not stopped, such as {left[0]}" if left else None

    if ending:
        until(clients, description, f"pods in {description.namespace}", pending)


@contextmanager
def helper(
    clients: Clients, description: Description, purpose: str, spec: Object, container: Object
) -> Iterator[PodExec]:
    """An idle pod for the length of the block. Hold the cluster's Lease: a pod of the same purpose is replaced."""
    idle = {"restartPolicy": "Never", "automountServiceAccountToken": False, "enableServiceLinks": False}
    containers = [{**pruned(container), "name": _HELPER, "command": _IDLE}]
    name = f"{description.name}-slipway-{purpose}"
    pod = owned.manifest(description, "v1", "Pod", name, spec=merge(pruned(spec), idle, {"containers": containers}))
    end_pods(clients, description, filter(None, [clients.kube.get(Ref.of(pod))]))
    clients.kube.create(pod)
    try:
        wait_for(clients.kube, [Target.of(Ref.of(pod))], description.timeout, clients.progress)
        yield shell_in(clients, description, pod, _HELPER)
    finally:
        with suppress(Failure):  # An error here would hide the run's own.
            clients.kube.delete(Ref.of(pod))


def workload_name(description: Description, daemon: Daemon) -> str:
    return PLATFORMS[description.platform].workload_name(description, daemon)


def workload_of(description: Description, daemon: Daemon, live: Live) -> Object | None:
    name = workload_name(description, daemon)
    found = (live.get(Ref("apps/v1", kind, name, description.namespace)) for kind in ("StatefulSet", "Deployment"))
    return next(filter(None, found), None)
