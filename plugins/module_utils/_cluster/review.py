"""The review of a description against the cluster that runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from .._clients.slurm import SlurmError
from .._core.findings import Finding
from .._core.wording import counted, listed_few
from .._platforms.base import policy
from .._platforms.base.interface import Handled
from .._platforms.base.mounts import UnmountFinding
from .._slurm.state import Job, Node, running_on
from .context import Cluster


def review_cluster(cluster: Cluster, handled: Handled = Handled.NOTHING) -> list[Finding]:
    """The changes that every platform refuses or warns of, and then those that the cluster's own does."""
    description, desired, live = cluster.description, cluster.desired, cluster.live
    return [
        *policy.review(description, desired, cluster.installed, live, handled),
        *with_jobs(cluster, cluster.platform.review(description, desired, live, handled)),
    ]


def with_jobs(cluster: Cluster, findings: Iterable[Finding]) -> list[Finding]:
    """The same findings, each one about workers' volumes with their jobs. Slurm is asked only if there is one."""
    found = list(findings)
    groups = {at: each.groups for at, each in enumerate(found) if isinstance(each, UnmountFinding) and each.groups}
    if not groups or not cluster.installed:
        return found
    try:
        jobs, nodes = cluster.slurm.jobs(), cluster.slurm.nodes()
    except SlurmError as error:
        said = dict.fromkeys(groups, f"Slurm cannot say which jobs need it: {error.why}.")
    else:
        wanted = {name for names in groups.values() for name in names}
        pods = {group.name: cluster.worker_pods(group) for group in cluster.installed.workers if group.name in wanted}
        reached = {at: {node for name in names for node in pods.get(name, ())} for at, names in groups.items()}
        said = {at: _jobs_on(names, jobs, nodes) for at, names in reached.items()}
    return [replace(each, reason=f"{each.reason} {said[at]}") if at in said else each for at, each in enumerate(found)]


def _jobs_on(names: set[str], jobs: Sequence[Job], nodes: Mapping[str, Node]) -> str:
    """Sentences about the jobs on these nodes, or queued for them. With no node, any queued job may be."""
    partitions = {partition for name in names & nodes.keys() for partition in nodes[name].partitions}
    queued = [
        job
        for job in jobs
        if job.state in ("PENDING", "REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT")
        if not partitions or partitions.intersection(job.partitions)
    ]
    running = running_on(jobs, names)
    sentences = [
        f"Running there: {counted(len(running), 'job')} ({listed_few(running)})." if running else "",
        f"Queued, and would start without it: {counted(len(queued), 'job')} ({listed_few(queued)})." if queued else "",
    ]
    return " ".join(filter(None, sentences)) or "No job runs there, and none is queued."
