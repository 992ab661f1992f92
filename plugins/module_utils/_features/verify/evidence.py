"""What the checks look at. Each thing is read when it is first wanted, and once, however many checks run."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import wraps
from typing import Any, TypeVar

from ..._clients.pod_exec import PodExec
from ..._cluster.context import Cluster
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object
from ..._core.tree import dig
from ..._core.version import Version
from ..._platforms.base.interface import Daemon, Workers
from ..._slurm.state import Node
from . import slurm_queries
from .nodes import SLURMD, Group
from .pods import Pod, selects
from .slurm_state import Partition, Queued

_Value = TypeVar("_Value")


def once(read: Callable[[Evidence], _Value]) -> Callable[[Evidence], _Value]:
    """A Failure is remembered too, so that a silent daemon is waited for only once."""

    @wraps(read)
    def remembered(evidence: Evidence) -> _Value:
        with evidence.lock(read):
            if read not in evidence.known:
                try:
                    evidence.known[read] = read(evidence)
                except Failure as failure:
                    evidence.known[read] = failure
        value: _Value = evidence.known[read]
        if isinstance(value, Failure):
            raise value
        return value

    return remembered


class Evidence:
    """`described` is the description with its Secrets unread."""

    def __init__(self, cluster: Cluster, described: Description) -> None:
        self.cluster, self.described = cluster, described
        self.description, self.desired = cluster.description, cluster.desired
        self.settings = described.verify
        self.kube, self.namespace = cluster.clients.kube, described.namespace
        self.known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._making = threading.Lock()

    def lock(self, key: Hashable) -> threading.Lock:
        with self._making:
            return self._locks[key]

    @once
    def pods(self) -> list[Pod]:
        """All of the namespace's, since one list costs less than one for each group."""
        return self.kube.list_as(Pod.of, "v1", "Pod", self.namespace)

    def pods_of(self, selector: str) -> list[Pod]:
        matches = selects(selector)
        return [pod for pod in self.pods() if not pod.leaving and matches(pod.labels)]

    def daemon_pods(self, daemon: Daemon) -> list[Pod]:
        exec_target = self.desired.exec_targets.get(daemon)
        return self.pods_of(exec_target.pods) if exec_target else []

    @once
    def groups(self) -> list[Group]:
        return [self._group(workers) for workers in self.desired.workers]

    def _group(self, workers: Workers) -> Group:
        pods = {pod.labels.get(workers.node_label, pod.name): pod for pod in self.pods_of(workers.pods)}
        asked = {**(workers.placement.requests if workers.placement else {}), **workers.limits}
        # A size that the group sets on its nodes' line is meant to differ from the pod's.
        described = [group for group in self.description.nodes if group.name == workers.name]
        own = {key.lower() for group in described for key in group.conf}
        preset = all(group.definitions or group.instance_type for group in described)
        cpu = None if own & {"cpus", "corespeccount", "cpuspeclist"} else asked.get("cpu")
        memory = None if own & {"realmemory", "memspeclimit"} else asked.get("memory")
        sizes = (str(each) if each else None for each in (cpu, memory))
        return Group(workers.name, workers.count, pods, workers.path, next(sizes), next(sizes), workers.gpus, preset)

    def services(self, daemon: Daemon) -> list[Object]:
        """Those that lead to its pods, and those that carry their labels and so are meant to."""
        if not (exec_target := self.desired.exec_targets.get(daemon)):
            return []
        labelled = selects(exec_target.pods)
        return [
            service
            for service in self._services()
            if labelled(dig(service, "metadata", "labels", default={}))
            or labelled(dig(service, "spec", "selector", default={}))
            or self.behind(service, daemon)
        ]

    def behind(self, service: Object, daemon: Daemon) -> list[Pod]:
        wanted = dig(service, "spec", "selector", default={}).items()
        return [pod for pod in self._daemons()[daemon] if wanted and wanted <= pod.labels.items()]

    @once
    def _daemons(self) -> dict[Daemon, list[Pod]]:
        return {daemon: self.daemon_pods(daemon) for daemon in Daemon}

    @once
    def _services(self) -> list[Object]:
        return self.kube.list("v1", "Service", self.namespace)

    def seat(self, daemon: Daemon) -> PodExec:
        """In a ready pod if there is one. The shortest name is the likeliest to be no single user's."""
        exec_target, pods = self.desired.exec_targets.get(daemon), self.daemon_pods(daemon)
        if exec_target and (running := [pod for pod in pods if pod.runs(exec_target.container)]):
            chosen = min(running, key=lambda pod: (not pod.ready, len(pod.name), pod.name))
            return PodExec(self.kube, self.namespace, chosen.name, exec_target.container)
        raise no_pod(self.namespace, daemon.value, pods)

    def worker_seats(self) -> dict[str, PodExec]:
        """One for each group that has a ready pod."""
        return {
            group.name: PodExec(self.kube, self.namespace, pod.name, SLURMD)
            for group in self.groups()
            if (pod := next((each for each in group.pods.values() if each.ready), None))
        }

    @once
    def config(self) -> dict[str, str]:
        """Every other question to Slurm waits for this one."""
        self.seat(Daemon.CONTROLLER)
        return slurm_queries.config(self.cluster.slurm)

    def slurm_version(self) -> Version | None:
        return Version.find(self.config().get("SLURM_VERSION", ""))

    @once
    def nodes(self) -> dict[str, Node]:
        self.config()
        return self.cluster.slurm.nodes()

    @once
    def queue(self) -> list[Queued]:
        return slurm_queries.queue(self.cluster.slurm, self.slurm_version())

    @once
    def partitions(self) -> dict[str, Partition]:
        self.config()
        return slurm_queries.partitions(self.cluster.slurm)

    @once
    def topology(self) -> dict[str, frozenset[str]]:
        self.config()
        return slurm_queries.topology(self.cluster.slurm)

    @once
    def clock(self) -> datetime:
        self.config()
        return slurm_queries.clock(self.cluster.slurm)


def no_pod(namespace: str, what: str, pods: list[Pod]) -> Failure:
    why = next((f": {pod.troubles[0]}" for pod in pods if pod.troubles), "")
    fix = "Correct what the check rollouts names, or look at the workload's events."
    return Failure(blocker(Id.POD_NOT_RUNNING, f"{what} in {namespace}", f"No {what} pod is running{why}.", fix))
