"""The jobs that a restore has held, and the operation that releases them."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.data.job_queue import JobQueue
from ..._cluster.data.queued_jobs import QueueEntry, names_of
from ..._cluster.pods import running_pod, shell_in
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.wording import listed
from ..._engine.operation import Operation, Result, Start, Step, no_approval
from ..._engine.run import Run
from ..._engine.runner import run_operation
from ..._platforms.base.interface import Daemon

_NAME = "release_jobs"


def held_jobs(cluster: Cluster) -> list[str]:
    return names_of(job for job in _queue(cluster).jobs() if job.held_by_restore)


def release_jobs(cluster: Cluster) -> tuple[Result, list[str]]:
    """Releases the jobs that a restore has held. Returns the result and their names."""
    clients, description, queue = cluster.clients, cluster.description, _queue(cluster)
    marked = [job for job in queue.jobs() if job.marked]
    held = [job for job in marked if job.held_by_restore]
    ref = Ref("slurm", "Jobs", description.name, description.namespace)
    change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail=f"releases {listed(names_of(held), 20)}")

    def steps(start: Start) -> Iterator[Step]:
        if marked:
            yield Step("release", partial(_release, queue, held), Plan((change,) if held else ()), leased=False)

    release = Operation(_NAME, clients, description, steps, ignores_unfinished=True, needs_approval=no_approval)
    return run_operation(release), names_of(held)


def _release(queue: JobQueue, held: Sequence[QueueEntry], run: Run) -> None:
    said = queue.release(held)
    # A mark that stayed would claim the next hold that an admin puts on its job.
    jobs = queue.jobs()
    queue.unmark(job for job in jobs if job.marked and not job.held_by_restore)
    if left := names_of(job for job in jobs if job.held_by_restore and job.waiting):
        reason = f"Slurm did not release {listed(left)}. It said: {' '.join(said.split())[-400:].rstrip('.')}."
        fix = "Look at these jobs with 'scontrol show job', then run again."
        raise Failure(blocker(Id.JOBS_NOT_RELEASED, f"Slurm in {run.operation.description.namespace}", reason, fix))


def _queue(cluster: Cluster) -> JobQueue:
    clients, description = cluster.clients, cluster.description
    exec_target = cluster.desired.exec_targets[Daemon.CONTROLLER]
    if not (pod := running_pod(clients, description, exec_target)):
        raise SlurmError(description.namespace, f"no pod with the labels {exec_target.pods} is running")
    return JobQueue(shell_in(clients, description, pod, exec_target.container))
