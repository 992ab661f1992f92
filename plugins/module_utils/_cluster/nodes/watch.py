"""What migrate still imports."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..._clients.slurm import SlurmError
from ..._slurm.state import Job
from ..context import Cluster
from .workers import WorkerSnapshot

Look = WorkerSnapshot
_REQUEUE_FORMAT = "JobID:|,BatchFlag:|,Requeue:|,QOS:"
_TASK_FORMAT = "JobID:|,ArrayJobID:|,ArrayTaskID:"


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
