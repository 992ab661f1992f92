"""One look at the workers: their NodeSets, pods, nodes and jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ..._clients.slurm import SlurmError
from ..._core.findings import Finding, Id, note, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.pod_spec import container_of
from ..._kubernetes.readiness import is_observed, rolled_out
from ..._platforms.base.upgrade import UpgradeStrategy
from ..._slurm.state import Job, Node, listed, running_on
from ..context import Cluster
from . import workers
from .workers import Group, Member

_REQUEUE_FORMAT = "JobID:|,BatchFlag:|,Requeue:|,QOS:"
_TASK_FORMAT = "JobID:|,ArrayJobID:|,ArrayTaskID:"


@dataclass(frozen=True)
class Look:
    """`pods` are by node name, and `unfinished` says what the NodeSets' own counts still lack."""

    groups: Sequence[Group]
    pods: Mapping[str, Object]
    nodes: Mapping[str, Node]
    unfinished: Sequence[str]

    @property
    def members(self) -> list[Member]:
        return [member for group in self.groups for member in group.members]

    @property
    def outdated(self) -> list[Member]:
        return [member for group in self.groups for member in group.outdated]

    @property
    def absent(self) -> set[str]:
        """The nodes with no pod, while a group lacks a pod that may bring one of them back."""
        lacking = any(len(group.members) < group.count for group in self.groups)
        return self.nodes.keys() - self.pods.keys() if lacking else set()


@dataclass(frozen=True)
class Watch:
    cluster: Cluster
    strategy: UpgradeStrategy

    def look(self) -> Look | None:
        """None while the operator has not seen a NodeSet's last change. Raises SlurmError if Slurm does not answer."""
        cluster, rollout = self.cluster, self.strategy.rollout
        found = cluster.clients.kube.get_all(group.ref for group in cluster.desired.workers)
        node_sets = {ref: each for ref, each in found.items() if each and not _lags(each)}
        if len(node_sets) < len(found):
            return None
        pods = {group.name: cluster.worker_pods(group) for group in cluster.desired.workers}
        # In this order: a node that is drained now can have no job that the list after it lacks.
        nodes, held = cluster.slurm.nodes(), defaultdict(list)
        for job in (each for each in cluster.slurm.jobs() if each.holds_nodes):
            for name in job.nodes:
                held[name].append(job)
        known = {name for each in pods.values() for name in each}
        # Slurm may know a pod's node by another name, so such a pod is not deleted while a job runs on no pod's node.
        stray = dict.fromkeys(job for name in held.keys() - known for job in held[name])
        for name in known - nodes.keys() if self.strategy.hold else ():
            held[name] += stray
        limit = cluster.description.upgrade.max_unavailable or cluster.platform.max_unavailable
        groups = []
        for group in cluster.desired.workers:
            node_set = node_sets[group.ref]
            members = [
                self._member(name, pod, node_set, nodes.get(name), held[name]) for name, pod in pods[group.name].items()
            ]
            size = workers.budget(limit, group.count)
            groups.append(Group(group.name, rollout.image(node_set), group.count, size, members))
        unfinished = [f"{ref.subject}: {lacks}" for ref, each in node_sets.items() if (lacks := rollout.finished(each))]
        return Look(groups, {name: pod for each in pods.values() for name, pod in each.items()}, nodes, unfinished)

    def _member(self, name: str, pod: Object, node_set: Object, node: Node | None, jobs: Sequence[Job]) -> Member:
        return replace(
            member_of(name, pod, node),
            outdated=self.strategy.rollout.outdated(pod, node_set),
            jobs=tuple(jobs),
            chosen=self.strategy.chosen(pod) if self.strategy.chosen else workers.drained_at(node),
        )

    def outdated_groups(self) -> set[Ref]:
        """By Kubernetes alone."""
        cluster, outdated = self.cluster, self.strategy.rollout.outdated
        return {
            group.ref
            for group in cluster.desired.workers
            if (node_set := cluster.live.get(group.ref))
            if any(outdated(pod, node_set) for pod in cluster.worker_pods(group).values())
        }


def member_of(name: str, pod: Object, node: Node | None) -> Member:
    """What the pod and its node tell without the NodeSet and the jobs."""
    return Member(
        name,
        pod["metadata"]["uid"],
        outdated=False,
        ready=rolled_out(pod) is None,
        going="deletionTimestamp" in pod["metadata"],
        node=node,
        image=container_of(pod["spec"], "slurmd").get("image", ""),
    )


def glance(cluster: Cluster) -> Look:
    """A look at the pods and nodes alone. It costs little beside a deep queue, and works while the NodeSets change."""
    pods = {group.name: cluster.worker_pods(group) for group in cluster.desired.workers}
    nodes, groups = cluster.slurm.nodes(), []
    for group in cluster.desired.workers:
        members = [member_of(name, pod, nodes.get(name)) for name, pod in pods[group.name].items()]
        groups.append(Group(group.name, "", group.count, 0, members))
    return Look(groups, {name: pod for each in pods.values() for name, pod in each.items()}, nodes, ())


def _lags(node_set: Object) -> bool:
    return bool(dig(node_set, "status", "observedGeneration")) and not is_observed(node_set)


def requeueable(cluster: Cluster) -> dict[str, str]:
    """The QoS of each running batch job that allows a requeue, by ID."""
    return {row[0]: row[3] for row in _running(cluster, _REQUEUE_FORMAT) if row[1:3] == ["1", "1"]}


def _running(cluster: Cluster, columns: str) -> list[list[str]]:
    options = ("--all", "--states=RUNNING,SUSPENDED", "--noheader", f"--Format={columns}")
    text = cluster.slurm.run("squeue", *options, repeatable=True)
    return [[word.strip() for word in line.split("|", columns.count("|"))] for line in text.splitlines() if "|" in line]


def requeue(cluster: Cluster, jobs: Sequence[Job]) -> Iterator[Job]:
    """Requeue these jobs and no other, and give those that Slurm took.

    One task of an array has the array's own ID, which to scontrol means every task. And without `Incomplete`, a job
    that has ended since the last look would run again.
    """
    rows = _running(cluster, _TASK_FORMAT) if jobs else []
    names = {id: f"{array}_{task}" if task.isdecimal() else id for id, array, task in rows}
    for job in (each for each in jobs if each.id in names):
        with suppress(SlurmError):  # The next look finds it again, if it still runs.
            cluster.slurm.run("scontrol", "requeue", "Incomplete", names[job.id])
            yield job


def job_findings(cluster: Cluster, rolling: Collection[Ref]) -> Iterator[Finding]:
    """What the roll of these groups would do to the jobs that run now."""
    names = [name for group in cluster.desired.workers if group.ref in rolling for name in cluster.worker_pods(group)]
    policy = cluster.description.upgrade.requeue
    try:
        jobs = running_on(cluster.slurm.jobs(), names) if names else []
        qos = requeueable(cluster) if jobs and policy.methods else {}
    except SlurmError:  # A first run has a finding for that, and a later one may be what mends it.
        return
    long_ago = Member("", "", outdated=True, ready=True, jobs=tuple(jobs), chosen=datetime.min.replace(tzinfo=UTC))
    requeued = workers.due(policy, [Group("", "", 1, 1, [long_ago])], qos, datetime.now(UTC))
    if requeued:
        when = f"{policy.after} s after" if policy.after else "when"
        reason = f"The upgrade requeues {listed(requeued, 'job')}, if still running {when} their nodes are drained."
        yield warning(Id.JOBS_REQUEUED, "slipway_upgrade.requeue", reason, "Remove the setting to wait for them.")
    if awaited := [job for job in jobs if job not in requeued]:
        reason = f"The upgrade waits for {listed(awaited, 'job')}."
        yield note(Id.JOBS_AWAITED, "slipway_upgrade", reason, "Its deadline and requeue settings bound the wait.")
