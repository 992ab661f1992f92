"""The workers as a roll sees them: with the jobs on each, and whether its pod is outdated."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ..._cluster.context import Cluster
from ..._cluster.nodes.jobs import running_jobs
from ..._cluster.nodes.reasons import drained_for_upgrade_at
from ..._cluster.nodes.workers import WorkerGroup, WorkerPod, WorkerSnapshot
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.readiness import is_observed
from .roll_order import max_unavailable


def read_roll(cluster: Cluster) -> WorkerSnapshot | None:
    """A full snapshot, or None while the operator has not seen a group's last change."""
    strategy = cluster.upgrade_strategy
    found = cluster.clients.kube.get_all(group.ref for group in cluster.desired.workers)
    objects = {ref: each for ref, each in found.items() if each and not _lags(each)}
    if len(objects) < len(found):
        return None
    pods = {group.name: cluster.worker_pods(group) for group in cluster.desired.workers}
    # In this order: a node that is drained now can have no job that the list after it lacks.
    nodes, jobs = cluster.slurm.nodes(), defaultdict(list)
    for job in running_jobs(cluster):
        for name in job.nodes:
            jobs[name].append(job)
    all_pods = {name: pod for each in pods.values() for name, pod in each.items()}
    # Slurm may know a pod's node by another name, so such a pod is not deleted while a job runs on no pod's node.
    stray = dict.fromkeys(job for name in jobs.keys() - all_pods.keys() for job in jobs[name])
    for name in all_pods.keys() - nodes.keys() if strategy.manual_roll else ():
        jobs[name] += stray
    limit, groups = cluster.description.upgrade.max_unavailable or cluster.platform.max_unavailable, []
    for group in cluster.desired.workers:
        workers = [
            replace(
                WorkerPod.of(name, pod, group.container, nodes.get(name)),
                outdated=strategy.rollout.outdated(pod, objects[group.ref]),
                jobs=tuple(jobs[name]),
                picked_at=strategy.chosen(pod) if strategy.chosen else drained_for_upgrade_at(nodes.get(name)),
            )
            for name, pod in pods[group.name].items()
        ]
        image = strategy.rollout.image(objects[group.ref])
        groups.append(WorkerGroup(group.name, image, group.count, max_unavailable(limit, group.count), workers))
    unfinished = [f"{ref.subject}: {why}" for ref, each in objects.items() if (why := strategy.rollout.finished(each))]
    return WorkerSnapshot(groups, all_pods, nodes, unfinished)


def outdated_groups(cluster: Cluster) -> set[Ref]:
    """The groups that have an outdated pod. Slurm is not asked."""
    return {
        group.ref
        for group in cluster.desired.workers
        if (obj := cluster.live.get(group.ref))
        if any(cluster.upgrade_strategy.rollout.outdated(pod, obj) for pod in cluster.worker_pods(group).values())
    }


def _lags(obj: Object) -> bool:
    return bool(dig(obj, "status", "observedGeneration")) and not is_observed(obj)
