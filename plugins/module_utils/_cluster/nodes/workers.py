"""The workers at one moment: each pod beside its Slurm node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ..._core.objects import Object
from ..._kubernetes.pod_spec import container_of
from ..._kubernetes.readiness import rolled_out
from ..._slurm.state import Job, Node
from ..context import Cluster


@dataclass(frozen=True)
class WorkerPod:
    """A worker's pod, its node, and the jobs that hold the node.

    `picked_at` is when the node was picked to be replaced, by an upgrade or by an operator that rolls by itself.
    """

    name: str
    uid: str
    outdated: bool
    ready: bool
    terminating: bool = False
    node: Node | None = None
    jobs: tuple[Job, ...] = ()
    picked_at: datetime | None = None
    image: str = ""

    @property
    def healthy(self) -> bool:
        return self.ready and not self.terminating and bool(self.node and self.node.usable)

    @property
    def idle(self) -> bool:
        return not self.jobs and not (self.node and self.node.busy)

    @property
    def invalid(self) -> bool:
        return bool(self.node and self.node.invalid)

    @property
    def being_replaced(self) -> bool:
        """Whether its replacement has begun, and is not healthy yet."""
        return self.terminating or not (self.outdated or self.healthy)


@dataclass(frozen=True)
class WorkerGroup:
    """A node group's pods. `image` is what its new pods run."""

    name: str
    image: str
    count: int
    max_unavailable: int
    workers: Sequence[WorkerPod]

    @property
    def being_replaced(self) -> int:
        return max(self.count - len(self.workers), 0) + sum(each.being_replaced for each in self.workers)

    @property
    def outdated(self) -> list[WorkerPod]:
        return [each for each in self.workers if each.outdated and not each.terminating]


@dataclass(frozen=True)
class WorkerSnapshot:
    """All groups, with the pods and nodes by node name. `unfinished` says what the groups' own statuses wait for."""

    groups: Sequence[WorkerGroup]
    pods: Mapping[str, Object]
    nodes: Mapping[str, Node]
    unfinished: Sequence[str] = ()

    @property
    def workers(self) -> list[WorkerPod]:
        return [worker for group in self.groups for worker in group.workers]

    @property
    def outdated(self) -> list[WorkerPod]:
        return [worker for group in self.groups for worker in group.outdated]

    @property
    def absent(self) -> set[str]:
        """The nodes with no pod, while a group lacks a pod that may bring one of them back."""
        incomplete = any(len(group.workers) < group.count for group in self.groups)
        return self.nodes.keys() - self.pods.keys() if incomplete else set()


def read_workers(cluster: Cluster) -> WorkerSnapshot:
    """A snapshot of the pods and nodes alone. It is cheap beside a deep queue, and works while the groups change."""
    pods = {group.name: cluster.worker_pods(group) for group in cluster.desired.workers}
    nodes, groups = cluster.slurm.nodes(), []
    for group in cluster.desired.workers:
        workers = [_worker(name, pod, group.container, nodes.get(name)) for name, pod in pods[group.name].items()]
        groups.append(WorkerGroup(group.name, "", group.count, 0, workers))
    return WorkerSnapshot(groups, {name: pod for each in pods.values() for name, pod in each.items()}, nodes)


def _worker(name: str, pod: Object, container: str, node: Node | None) -> WorkerPod:
    metadata, image = pod["metadata"], container_of(pod["spec"], container).get("image", "")
    ready, terminating = rolled_out(pod) is None, "deletionTimestamp" in metadata
    return WorkerPod(name, metadata["uid"], False, ready, terminating, node, image=image)
