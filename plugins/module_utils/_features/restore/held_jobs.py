"""The jobs that a restore has held, and their release."""

from __future__ import annotations

from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.data.job_queue import JobQueue
from ..._cluster.pods import running_pod, shell_in
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.wording import listed
from ..._platforms.base.interface import Daemon
from ..._slurm.queued_jobs import names_of


def held_jobs(cluster: Cluster) -> list[str]:
    return names_of(job for job in _queue(cluster).jobs() if job.held_by_restore)


def release_jobs(cluster: Cluster) -> tuple[Plan, list[str]]:
    """What was done, or in check mode would be, and the names of the jobs."""
    queue = _queue(cluster)
    marked = [job for job in queue.jobs() if job.marked]
    if marked and not cluster.clients.check_mode:
        said = queue.release(job for job in marked if job.held_by_restore)
        # A mark that stayed would claim the next hold that an admin puts on its job.
        jobs = queue.jobs()
        queue.unmark(job for job in jobs if job.marked and not job.held_by_restore)
        if left := names_of(job for job in jobs if job.held_by_restore and job.waiting):
            reason = f"Slurm did not release {listed(left)}. It said: {' '.join(said.split())[-400:].rstrip('.')}."
            fix = "Look at these jobs with 'scontrol show job', then run again."
            raise Failure(blocker(Id.JOBS_NOT_RELEASED, f"Slurm in {cluster.description.namespace}", reason, fix))
    names = names_of(job for job in marked if job.held_by_restore)
    ref = Ref("slurm", "Jobs", cluster.description.name, cluster.description.namespace)
    change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail=f"releases {listed(names, 20)}")
    return Plan((change,) if names else ()), names


def _queue(cluster: Cluster) -> JobQueue:
    clients, description, exec_target = (
        cluster.clients,
        cluster.description,
        cluster.desired.exec_targets[Daemon.CONTROLLER],
    )
    if not (pod := running_pod(clients, description, exec_target)):
        raise SlurmError(description.namespace, f"no pod with the labels {exec_target.pods} is running")
    return JobQueue(shell_in(clients, description, pod, exec_target.container))
