"""The workers as a roll sees them: with the jobs on each, and whether its pod is outdated."""

from collections import defaultdict
from dataclasses import replace

from ..._cluster.context import Cluster
from ..._cluster.nodes.jobs import running_jobs
from ..._cluster.nodes.reasons import drained_for_upgrade_at
from ..._cluster.nodes.workers import WorkerPod, WorkerSnapshot, read_workers
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.readiness import is_observed
from .roll_order import max_unavailable


def read_roll(cluster: Cluster) -> WorkerSnapshot | None:
    """A full snapshot, or None while the operator has not seen a group's last change."""
    strategy, rollout = cluster.upgrade_strategy, cluster.upgrade_strategy.rollout
    found = cluster.clients.kube.get_all(group.ref for group in cluster.desired.workers)
    objects = {ref: each for ref, each in found.items() if each and not _lags(each)}
    if len(objects) < len(found):
        return None
    # In this order: a node that is drained now can have no job that the list after it lacks.
    snapshot, jobs = read_workers(cluster), defaultdict(list)
    for job in running_jobs(cluster):
        for name in job.nodes:
            jobs[name].append(job)
    # Slurm may know a pod's node by another name, so such a pod is not deleted while a job runs on no pod's node.
    stray = dict.fromkeys(job for name in jobs.keys() - snapshot.pods.keys() for job in jobs[name])
    for name in snapshot.pods.keys() - snapshot.nodes.keys() if strategy.manual_roll else ():
        jobs[name] += stray

    def completed(worker: WorkerPod, obj: Object) -> WorkerPod:
        pod = snapshot.pods[worker.name]
        at = strategy.chosen(pod) if strategy.chosen else drained_for_upgrade_at(worker.node)
        return replace(worker, outdated=rollout.outdated(pod, obj), jobs=tuple(jobs[worker.name]), picked_at=at)

    limit, groups = cluster.description.upgrade.max_unavailable or cluster.platform.max_unavailable, []
    for group, obj in zip(snapshot.groups, (objects[each.ref] for each in cluster.desired.workers), strict=True):
        workers = [completed(each, obj) for each in group.workers]
        out_at_once = max_unavailable(limit, group.count)
        groups.append(replace(group, image=rollout.image(obj), max_unavailable=out_at_once, workers=workers))
    unfinished = [f"{ref.subject}: {why}" for ref, each in objects.items() if (why := rollout.finished(each))]
    return replace(snapshot, groups=groups, unfinished=unfinished)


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
