"""The jobs that a restore has held, and their release."""

from __future__ import annotations

from ..._clients.job_queue import JobQueue
from ..._clients.slurm import SlurmError
from ..._model.findings import Failure, blocker
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.restored_jobs import names_of
from ..._model.wording import listed
from ..._platforms.interface import Daemon
from ..cluster.pods import running_pod, shell_in
from ..cluster.survey import Survey


def held_jobs(seen: Survey) -> list[str]:
    return names_of(job for job in _queue(seen).jobs() if job.held_by_restore)


def release_jobs(seen: Survey) -> tuple[Plan, list[str]]:
    """What was done, or in check mode would be, and the names of the jobs."""
    queue = _queue(seen)
    marked = [job for job in queue.jobs() if job.marked]
    if marked and not seen.tools.check_mode:
        said = queue.release(job for job in marked if job.held_by_restore)
        # A mark that stayed would claim the next hold that an admin puts on its job.
        jobs = queue.jobs()
        queue.unmark(job for job in jobs if job.marked and not job.held_by_restore)
        if left := names_of(job for job in jobs if job.held_by_restore and job.waiting):
            reason = f"Slurm did not release {listed(left)}. It said: {' '.join(said.split())[-400:].rstrip('.')}."
            fix = "Look at these jobs with 'scontrol show job', then run again."
            raise Failure(blocker("jobs-not-released", f"Slurm in {seen.description.namespace}", reason, fix))
    names = names_of(job for job in marked if job.held_by_restore)
    ref = Ref("slurm", "Jobs", seen.description.name, seen.description.namespace)
    change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail=f"releases {listed(names, 20)}")
    return Plan((change,) if names else ()), names


def _queue(seen: Survey) -> JobQueue:
    tools, description, door = seen.tools, seen.description, seen.desired.doors[Daemon.CONTROLLER]
    if not (pod := running_pod(tools, description, door)):
        raise SlurmError(description.namespace, f"no pod with the labels {door.pods} is running")
    return JobQueue(shell_in(tools, description, pod, door.container))
