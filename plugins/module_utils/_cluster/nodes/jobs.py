"""The jobs that are in an operation's way, and the requeueing that frees their nodes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from ..._clients.slurm import Slurm, SlurmError
from ..._core.findings import Finding, Id, hazard
from ..._core.wording import listed_as
from ..._slurm.state import Job
from ..context import Cluster, nodes_by_group


def running_jobs(cluster: Cluster) -> list[Job]:
    """The jobs that hold nodes."""
    return [job for job in cluster.slurm.jobs() if job.holds_nodes]


def jobs_in_the_way(
    cluster: Cluster, action: str, *, subject: str = "", if_unknown: Id | None = Id.ENDS_JOBS
) -> list[Finding]:
    """The hazard of an `action` that ends every running job, such as "A restore".

    `if_unknown` is the hazard's id if Slurm does not answer, or None if that is expected.
    """
    if not any(nodes_by_group(cluster).values()):
        return []
    try:
        jobs = running_jobs(cluster)
    except SlurmError as error:
        return [jobs_unknown(action, error, if_unknown, subject)] if if_unknown else []
    fix = "Run the drain playbook first, which waits for them."
    return [ends_jobs(action, jobs, fix, subject)] if jobs else []


def ends_jobs(action: str, jobs: list[Job], fix: str, subject: str = "") -> Finding:
    return hazard(Id.ENDS_JOBS, "slipway_nodes", f"{action} would end {listed_as(jobs, 'job')}.", fix, subject=subject)


def jobs_unknown(action: str, error: SlurmError, id: Id = Id.ENDS_JOBS, subject: str = "") -> Finding:
    """The hazard of an `action` that may end jobs, while Slurm does not answer."""
    reason = f"{action} may end jobs, and Slurm cannot say which there are: {error.why}."
    fix = "Bring slurmctld back first, with the nodes and partitions as they were."
    return hazard(id, "slipway_nodes", reason, fix, subject=subject)


def due_for_requeue(cluster: Cluster, waited: Mapping[Job, float]) -> list[Job]:
    """The jobs that `slipway_upgrade.requeue` names and Slurm can requeue. `waited` has each one's wait, in seconds."""
    policy = cluster.description.upgrade.requeue
    if not waited or not policy.methods:
        return []
    rows = _running(cluster.slurm, "JobID:|,BatchFlag:|,Requeue:|,QOS:")
    qos = {row[0]: row[3] for row in rows if row[1:3] == ["1", "1"]}
    return [
        job
        for job, seconds in waited.items()
        if job.id in qos
        if (policy.after is not None and seconds >= policy.after)
        or qos[job.id] in policy.qos
        or set(job.partitions) & set(policy.partitions)
    ]


def requeue_due(cluster: Cluster, waited: Mapping[Job, float]) -> Iterator[str]:
    """Requeues the jobs that are `due_for_requeue` and no other, and yields the IDs of those that Slurm took."""
    jobs = due_for_requeue(cluster, waited)
    # One task of an array has the array's own ID, which to scontrol means every task.
    rows = _running(cluster.slurm, "JobID:|,ArrayJobID:|,ArrayTaskID:") if jobs else []
    names = {id: f"{array}_{task}" if task.isdecimal() else id for id, array, task in rows}
    for job in (each for each in jobs if each.id in names):
        with suppress(SlurmError):  # The next call finds it again, if it still runs.
            # Without Incomplete, a job that has just ended would run again.
            cluster.slurm.change("scontrol", "requeue", "Incomplete", names[job.id], repeatable=False)
            cluster.clients.progress(f"Requeued job {job}")
            yield job.id


def _running(slurm: Slurm, columns: str) -> list[list[str]]:
    text = slurm.read(str, "squeue", "--all", "--states=RUNNING,SUSPENDED", "--noheader", f"--Format={columns}")
    return [[word.strip() for word in line.split("|", columns.count("|"))] for line in text.splitlines() if "|" in line]
