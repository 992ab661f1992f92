"""What the checks look at. Each thing is read when it is first wanted, and once, however many checks run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import wraps
from typing import Any, TypeVar

from ..._clients.pod_exec import PodExec
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, cluster_missing, observe
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object
from ..._core.tree import dig
from ..._platforms.base.interface import Daemon, Workers
from ..._slurm.state import Node
from .nodes import ObservedGroup
from .pods import Pod, selects
from .slurm_state import ActiveJob, PartitionState, local_time, read_partitions, read_queue, read_topology

_Value = TypeVar("_Value")


def once(read: Callable[[CheckContext], _Value]) -> Callable[[CheckContext], _Value]:
    """Caches a read for all checks, its Failure too, so that a silent daemon is waited for only once."""

    @wraps(read)
    def cached(context: CheckContext) -> _Value:
        with context.lock(read):
            if read not in context.cache:
                try:
                    context.cache[read] = read(context)
                except Failure as failure:
                    context.cache[read] = failure
        value: _Value = context.cache[read]
        if isinstance(value, Failure):
            raise value
        return value

    return cached


class CheckContext:
    """The cluster under test, and cached reads of it. `described` is the description with its Secrets unread."""

    def __init__(self, cluster: Cluster, described: Description, closed_partitions_ok: bool = False) -> None:
        self.cluster, self.described = cluster, described
        self.description, self.desired = cluster.description, cluster.desired
        self.settings, self.closed_partitions_ok = described.verify, closed_partitions_ok
        self.clock = cluster.clients.clock
        self.kube, self.namespace = cluster.clients.kube, described.namespace
        self.cache: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def lock(self, key: Hashable) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())  # setdefault is atomic.

    @once
    def pods(self) -> list[Pod]:
        """All pods of the namespace, since one list costs less than one for each group."""
        return self.kube.snapshot_as(Pod.of, "v1", "Pod", self.namespace)[0]

    def pods_of(self, selector: str) -> list[Pod]:
        matches = selects(selector)
        return [pod for pod in self.pods() if not pod.leaving and matches(pod.labels)]

    def daemon_pods(self, daemon: Daemon) -> list[Pod]:
        exec_target = self.desired.exec_targets.get(daemon)
        return self.pods_of(exec_target.pods) if exec_target else []

    @once
    def groups(self) -> list[ObservedGroup]:
        return [self._group(workers) for workers in self.desired.workers]

    def _group(self, workers: Workers) -> ObservedGroup:
        pods = {pod.labels.get(workers.node_label, pod.name): pod for pod in self.pods_of(workers.pods)}
        sizes = {**(workers.placement.requests if workers.placement else {}), **workers.limits}
        asked = {key: str(size) for key, size in sizes.items() if size}
        # A size that the group sets on its nodes' line is meant to differ from the pod's.
        described = [group for group in self.description.nodes if group.name == workers.name]
        own = {key.lower() for group in described for key in group.conf}
        preset = all(group.definitions or group.instance_type for group in described)
        cpu = None if own & {"cpus", "corespeccount", "cpuspeclist"} else asked.get("cpu")
        memory = None if own & {"realmemory", "memspeclimit"} else asked.get("memory")
        return ObservedGroup(
            workers.name, workers.count, pods, workers.path, cpu, memory, workers.gpus, preset, workers.container
        )

    def services(self, daemon: Daemon) -> list[Object]:
        """The Services that select the daemon's pods, or carry their labels and so are meant to."""
        if not (exec_target := self.desired.exec_targets.get(daemon)):
            return []
        labelled = selects(exec_target.pods)
        return [
            service
            for service in self._services()
            if labelled(dig(service, "metadata", "labels", default={}))
            or labelled(dig(service, "spec", "selector", default={}))
            or self.selected_pods(service, daemon)
        ]

    def selected_pods(self, service: Object, daemon: Daemon) -> list[Pod]:
        wanted = dig(service, "spec", "selector", default={}).items()
        return [pod for pod in self._daemons()[daemon] if wanted and wanted <= pod.labels.items()]

    @once
    def _daemons(self) -> dict[Daemon, list[Pod]]:
        return {daemon: self.daemon_pods(daemon) for daemon in Daemon}

    @once
    def _services(self) -> list[Object]:
        return self.kube.list("v1", "Service", self.namespace)

    def shell(self, daemon: Daemon) -> PodExec:
        """A pod of the daemon, ready if any is. The shortest name is the likeliest to be no single user's."""
        exec_target, pods = self.desired.exec_targets.get(daemon), self.daemon_pods(daemon)
        if exec_target and (running := [pod for pod in pods if pod.runs(exec_target.container)]):
            chosen = min(running, key=lambda pod: (not pod.ready, len(pod.name), pod.name))
            return PodExec(self.kube, self.namespace, chosen.name, exec_target.container)
        raise no_pod(self.namespace, daemon.value, pods)

    def worker_shells(self) -> dict[str, PodExec]:
        """A ready pod of each node group that has one."""
        return {
            group.name: PodExec(self.kube, self.namespace, pod.name, group.container)
            for group in self.groups()
            if (pod := next((each for each in group.pods.values() if each.ready), None))
        }

    @once
    def config(self) -> dict[str, str]:
        """slurmctld's settings that have a value, by lower-case key. Every other query waits for this one."""
        self.shell(Daemon.CONTROLLER)
        return {key: value for key, value in self.cluster.slurm.config().items() if value}

    @once
    def nodes(self) -> dict[str, Node]:
        self.config()
        return self.cluster.slurm.nodes()

    @once
    def queue(self) -> list[ActiveJob]:
        return read_queue(self.cluster.slurm, self.config())

    @once
    def partitions(self) -> dict[str, PartitionState]:
        self.config()
        return read_partitions(self.cluster.slurm)

    @once
    def topology(self) -> dict[str, frozenset[str]]:
        self.config()
        return read_topology(self.cluster.slurm)

    @once
    def slurm_time(self) -> datetime:
        self.config()
        return local_time(self.cluster.slurm)


def check_context(clients: Clients, description: Description, closed_partitions_ok: bool = False) -> CheckContext:
    context = CheckContext(observe(clients, description), description, closed_partitions_ok)
    # A cluster that somebody else installed may have no release of this name, and run all the same.
    if not context.cluster.installed and not any(map(context.daemon_pods, context.desired.exec_targets)):
        raise Failure(cluster_missing(description))
    return context


def no_pod(namespace: str, what: str, pods: list[Pod]) -> Failure:
    why = next((f": {pod.troubles[0]}" for pod in pods if pod.troubles), "")
    fix = "Correct what the check rollouts names, or look at the workload's events."
    return Failure(blocker(Id.POD_NOT_RUNNING, f"{what} in {namespace}", f"No {what} pod is running{why}.", fix))
