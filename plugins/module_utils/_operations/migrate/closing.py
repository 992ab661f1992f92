"""Takes a cluster out of service, and puts it back as it was.

Without KeepPartState, slurmctld forgets a partition's state when it restarts. It remembers a drain, so both are used.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..._clients.lease import Lease
from ..._model.findings import Failure, Finding, blocker
from ..._model.slurm import listed
from ..cluster import reasons
from ..cluster.polling import Pace
from ..cluster.survey import Survey
from ..upgrade.watch import requeue, requeueable


def note(seen: Survey) -> dict[str, Any]:
    """Each partition's state, and each drain that somebody else has set."""
    passing = (reasons.MIGRATE, *reasons.PASSING, seen.platform.own_reasons)
    drains: dict[str, list[str]] = {}
    for node in seen.slurm.nodes().values():
        if node.drained and not node.reason.startswith(passing):
            drains.setdefault(node.reason, []).append(node.name)
    return {"partitions": seen.slurm.partition_states(), "drains": drains}


def drain(seen: Survey) -> None:
    seen.slurm.drain((name for name, node in seen.slurm.nodes().items() if not node.drained), reasons.MIGRATE)


def close(seen: Survey) -> None:
    """No job starts. Users can still submit where they could."""
    for name, state in seen.slurm.partition_states().items():
        if state in ("up", "drain"):
            seen.slurm.set_partition_state(name, "down" if state == "up" else "inactive")
    drain(seen)


def seal(seen: Survey) -> None:
    """Nothing is submitted either."""
    for name in seen.slurm.partition_states():
        seen.slurm.set_partition_state(name, "inactive")


def await_jobs(seen: Survey, lease: Lease, since: float, *, going_back: bool = False) -> list[str]:
    """The IDs that it requeued. `since` is when the cluster was closed, in seconds since the epoch."""
    settings, requeued = seen.description.upgrade, []
    policy, started, pace = settings.requeue, time.monotonic(), Pace(seen.tools, 1.0, 10.0, long=True)
    close(seen)
    while jobs := [job for job in seen.slurm.jobs() if job.holds_nodes]:
        lease.check()
        qos = requeueable(seen) if policy.methods else {}
        overdue = policy.after is not None and time.time() - since >= policy.after
        due = [
            job
            for job in jobs
            if job.id in qos and (overdue or qos[job.id] in policy.qos or set(job.partitions) & set(policy.partitions))
        ]
        for job in requeue(seen, due):
            seen.tools.progress(f"Requeued job {job}")
            requeued.append(job.id)
        if time.monotonic() - started > settings.deadline:
            reason = f"The deadline of {settings.deadline} s has passed, and {listed(jobs, 'job')} still run."
            other = "cancel them" if going_back else "reopen with -e slipway_migrate_action=back"
            fix = f"The partitions stay closed. Run again to go on, or {other}."
            raise Failure(blocker("upgrade-deadline", "slipway_upgrade.deadline", reason, fix))
        pace.rest(f"Waiting for {listed(jobs, 'job')}")
        close(seen)  # A node may have joined, or slurmctld restarted.
    return requeued


def reopen(seen: Survey, noted: Mapping[str, Any]) -> None:
    """A partition that is new is as its configuration says. The nodes come last, so no job starts out of turn."""
    now, nodes = seen.slurm.partition_states(), seen.slurm.nodes()
    for name, state in noted["partitions"].items():
        if now.get(name, state) != state:
            seen.slurm.set_partition_state(name, state)
    theirs = set()
    for reason, names in noted["drains"].items():
        theirs.update(names)
        seen.slurm.drain((name for name in names if name in nodes and nodes[name].reason != reason), reason)
    seen.slurm.undrain(name for name, node in nodes.items() if node.reason == reasons.MIGRATE and name not in theirs)


def stranded(seen: Survey, partitions: Collection[str]) -> Iterator[Finding]:
    """slurmctld drops a job whose partition it does not find at its start, such as one that was made by hand."""
    waiting = (job for job in seen.slurm.jobs() if job.state == "PENDING")
    if jobs := [job for job in waiting if not set(job.partitions) <= set(partitions)]:
        names = sorted({name for job in jobs for name in job.partitions}.difference(partitions))
        reason = (
            f"The description lacks the {listed(names, 'partition')}, and with that {listed(jobs, 'job')} would go."
        )
        fix = "Describe it, or move the jobs with scontrol update."
        yield blocker("jobs-stranded", "slipway_partitions", reason, fix)
