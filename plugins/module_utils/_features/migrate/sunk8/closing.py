"""Takes a cluster out of service, and puts it back as it was.

Without KeepPartState, slurmctld forgets a partition's state when it restarts. It remembers a drain, so both are used.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ...._cluster.context import Cluster
from ...._cluster.nodes import reasons
from ...._cluster.nodes.admin_drains import drained_by
from ...._cluster.nodes.jobs import requeue_due, running_jobs
from ...._cluster.waiting import Poll
from ...._core.findings import Failure, Finding, Id, blocker
from ...._core.wording import listed_as


def note(cluster: Cluster) -> dict[str, Any]:
    """Each partition's state, and each drain that an admin has set."""
    drains: dict[str, list[str]] = {}
    for name, reason in drained_by(cluster, cluster.slurm.nodes().values(), reasons.BY_ADMINS).items():
        drains.setdefault(reason, []).append(name)
    return {"partitions": cluster.slurm.partition_states(), "drains": drains}


def drain(cluster: Cluster) -> None:
    cluster.slurm.drain((name for name, node in cluster.slurm.nodes().items() if not node.drained), reasons.MIGRATE)


def close(cluster: Cluster) -> None:
    """Keeps jobs from starting. Users can still submit where they could."""
    for name, state in cluster.slurm.partition_states().items():
        if state in ("up", "drain"):
            cluster.slurm.set_partition_state(name, "down" if state == "up" else "inactive")
    drain(cluster)


def refuse_submissions(cluster: Cluster) -> None:
    for name in cluster.slurm.partition_states():
        cluster.slurm.set_partition_state(name, "inactive")


def await_jobs(
    cluster: Cluster, check_lease: Callable[[], None], since: float | None = None, *, rolling_back: bool = False
) -> list[str]:
    """Waits until no job runs, and returns the IDs that it requeued.

    `since` is when the cluster was closed, in seconds since the epoch, if that was not just now.
    """
    deadline, now, requeued = cluster.description.upgrade.deadline, cluster.clients.clock.now, list[str]()
    poll = Poll(cluster.clients, 1.0, 10.0, timeout=deadline, long=True)
    close(cluster)
    while jobs := running_jobs(cluster):
        check_lease()
        waited = poll.elapsed if since is None else now().timestamp() - since
        requeued += requeue_due(cluster, dict.fromkeys(jobs, waited))
        if poll.expired:
            reason = f"The deadline of {deadline} s has passed, and {listed_as(jobs, 'job')} still run."
            other = "cancel them" if rolling_back else "reopen with -e slipway_migrate_action=back"
            fix = f"The partitions stay closed. Run again to go on, or {other}."
            raise Failure(blocker(Id.UPGRADE_DEADLINE, "slipway_upgrade.deadline", reason, fix))
        poll.sleep(f"Waiting for {listed_as(jobs, 'job')}")
        close(cluster)  # A node may have joined, or slurmctld restarted.
    return requeued


def reopen(cluster: Cluster, noted: Mapping[str, Any]) -> None:
    """Puts back what `note` found. The nodes come last, so no job starts out of turn."""
    now, nodes = cluster.slurm.partition_states(), cluster.slurm.nodes()
    for name, state in noted["partitions"].items():
        if now.get(name, state) != state:
            cluster.slurm.set_partition_state(name, state)
    theirs = set()
    for reason, names in noted["drains"].items():
        theirs.update(names)
        cluster.slurm.drain((name for name in names if name in nodes and nodes[name].reason != reason), reason)
    cluster.slurm.undrain(name for name, node in nodes.items() if node.reason == reasons.MIGRATE and name not in theirs)


def stranded(cluster: Cluster, partitions: Collection[str]) -> Iterator[Finding]:
    """A blocker for queued jobs in partitions that are not described, which slurmctld would drop at its start."""
    waiting = (job for job in cluster.slurm.jobs() if job.state == "PENDING")
    if jobs := [job for job in waiting if not set(job.partitions) <= set(partitions)]:
        lost = listed_as(sorted({name for job in jobs for name in job.partitions}.difference(partitions)), "partition")
        reason = f"The description lacks the {lost}, and with that {listed_as(jobs, 'job')} would go."
        fix = "Describe it, or move the jobs with scontrol update."
        yield blocker(Id.JOBS_STRANDED, "slipway_partitions", reason, fix)
