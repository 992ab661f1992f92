"""Takes a cluster out of service, and puts it back as it was.

Without KeepPartState, slurmctld forgets a partition's state when it restarts. It remembers a drain, so both are used.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...._clients.kube.lease import Lease
from ...._cluster.context import Cluster
from ...._cluster.nodes import reasons
from ...._cluster.nodes.watch import requeue, requeueable
from ...._cluster.waiting import Poll
from ...._core.findings import Failure, Finding, Id, blocker
from ...._slurm.state import listed


def note(cluster: Cluster) -> dict[str, Any]:
    """Each partition's state, and each drain that somebody else has set."""
    passing = (reasons.MIGRATE, *reasons.PASSING, cluster.platform.operator_drain_prefix)
    drains: dict[str, list[str]] = {}
    for node in cluster.slurm.nodes().values():
        if node.drained and not node.reason.startswith(passing):
            drains.setdefault(node.reason, []).append(node.name)
    return {"partitions": cluster.slurm.partition_states(), "drains": drains}


def drain(cluster: Cluster) -> None:
    cluster.slurm.drain((name for name, node in cluster.slurm.nodes().items() if not node.drained), reasons.MIGRATE)


def close(cluster: Cluster) -> None:
    """No job starts. Users can still submit where they could."""
    for name, state in cluster.slurm.partition_states().items():
        if state in ("up", "drain"):
            cluster.slurm.set_partition_state(name, "down" if state == "up" else "inactive")
    drain(cluster)


def seal(cluster: Cluster) -> None:
    """Nothing is submitted either."""
    for name in cluster.slurm.partition_states():
        cluster.slurm.set_partition_state(name, "inactive")


def await_jobs(cluster: Cluster, lease: Lease, since: float, *, going_back: bool = False) -> list[str]:
    """The IDs that it requeued. `since` is when the cluster was closed, in seconds since the epoch."""
    settings, requeued = cluster.description.upgrade, []
    policy, started, poll = settings.requeue, time.monotonic(), Poll(cluster.clients, 1.0, 10.0, long=True)
    close(cluster)
    while jobs := [job for job in cluster.slurm.jobs() if job.holds_nodes]:
        lease.check()
        qos = requeueable(cluster) if policy.methods else {}
        overdue = policy.after is not None and time.time() - since >= policy.after
        due = [
            job
            for job in jobs
            if job.id in qos and (overdue or qos[job.id] in policy.qos or set(job.partitions) & set(policy.partitions))
        ]
        for job in requeue(cluster, due):
            cluster.clients.progress(f"Requeued job {job}")
            requeued.append(job.id)
        if time.monotonic() - started > settings.deadline:
            reason = f"The deadline of {settings.deadline} s has passed, and {listed(jobs, 'job')} still run."
            other = "cancel them" if going_back else "reopen with -e slipway_migrate_action=back"
            fix = f"The partitions stay closed. Run again to go on, or {other}."
            raise Failure(blocker(Id.UPGRADE_DEADLINE, "slipway_upgrade.deadline", reason, fix))
        poll.sleep(f"Waiting for {listed(jobs, 'job')}")
        close(cluster)  # A node may have joined, or slurmctld restarted.
    return requeued


def reopen(cluster: Cluster, noted: Mapping[str, Any]) -> None:
    """A partition that is new is as its configuration says. The nodes come last, so no job starts out of turn."""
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
    """slurmctld drops a job whose partition it does not find at its start, such as one that was made by hand."""
    waiting = (job for job in cluster.slurm.jobs() if job.state == "PENDING")
    if jobs := [job for job in waiting if not set(job.partitions) <= set(partitions)]:
        names = sorted({name for job in jobs for name in job.partitions}.difference(partitions))
        reason = (
            f"The description lacks the {listed(names, 'partition')}, and with that {listed(jobs, 'job')} would go."
        )
        fix = "Describe it, or move the jobs with scontrol update."
        yield blocker(Id.JOBS_STRANDED, "slipway_partitions", reason, fix)
