"""Brings a restored queue and its records into agreement, and holds each job that may have run since the backup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster.context import Cluster
from ..._cluster.data.flush import await_records, await_save
from ..._cluster.data.job_queue import JobQueue
from ..._cluster.data.job_records import JobRecords
from ..._cluster.data.queued_jobs import QueueEntry, names_of, ranges
from ..._cluster.data.volumes import StateFolder
from ..._cluster.nodes import reasons
from ..._core.findings import Failure, Finding, Id, blocker, warning
from ..._core.wording import listed
from .job_rules import Treatment, treat

LISTS = ("held", "requeued", "ended", "finished", "absent", "unrecorded")
JobLists = Mapping[str, Any]
"""What the backup's queue held before anything in it was changed."""

_PATH = "slipway_restore_from"
_REASON = f"{reasons.PREFIX}restore"
_SHOWN = 20


@dataclass(frozen=True)
class RestoredJobs:
    """The restored queue in a private slurmctld, with the time at which the backup's queue was saved."""

    cluster: Cluster
    state: StateFolder
    records: JobRecords | None
    saved_at: int

    @property
    def queue(self) -> JobQueue:
        return JobQueue(self.state.shell)

    def find(self) -> JobLists:
        treatment = self._treatment()[1]
        renewable = [job for job in treatment.unrecorded if len(job.tasks) < 2 and not job.heterogeneous]
        return {
            "requeued": names_of(treatment.requeue),
            "ended": names_of(treatment.end),
            "finished": names_of(treatment.finished),
            "absent": ranges(treatment.absent),
            "unrecorded": names_of(job for job in treatment.unrecorded if len(job.tasks) > 1 or job.heterogeneous),
            "renew": {job.id: [job.requeue, job.held_by_user] for job in renewable},
        }

    def hold(self, found: JobLists) -> None:
        """Holds, requeues or ends each job, and waits until slurmctld has saved that."""
        queue, renew = self.queue, {int(id): kept for id, kept in found["renew"].items()}
        # A run that was killed between the two halves of a renewal has left its job cancelled.
        said = queue.requeue(job for job in queue.jobs() if job.id in renew and job.state == "CANCELLED")
        jobs, treatment = self._treatment()
        if self.records:
            self.records.change(treatment, self.saved_at)
        leaving = {job.id for job in (*treatment.end, *treatment.finished)}
        said += queue.hold(job for job in jobs if job.live and not job.held and job.id not in leaving)
        said += queue.cancel(job for job in jobs if job.id in leaving)
        # scancel leaves the jobs of scrontab alone.
        said += queue.requeue(job for job in queue.jobs() if job.running)
        said += queue.free_nodes(_REASON)
        said += queue.requeue(_cut_short(queue.jobs(), found))
        # RequeueExit puts a job back only as it leaves COMPLETING.
        said += queue.hold(job for job in queue.jobs() if job.waiting and not job.held)
        said += queue.renew_records(_as_before(job, *renew[job.id]) for job in jobs if job.id in renew)
        jobs = queue.jobs()
        queue.unmark(job for job in jobs if job.marked and not job.held)
        self._check(jobs, found, said)
        if self.records:
            await_records(self.cluster, queue, self.records)
        await_save(self.cluster, self.state, self.state.clock())

    def _treatment(self) -> tuple[list[QueueEntry], Treatment]:
        if self.records:
            await_records(self.cluster, self.queue, self.records)
        jobs = self.queue.jobs()
        records = self.records.read(job.id for job in jobs) if self.records else None
        return jobs, treat(jobs, records, self.saved_at)

    def _check(self, jobs: Sequence[QueueEntry], found: JobLists, said: str) -> None:
        free = [job for job in jobs if job.waiting and not job.held]
        recurring = self.queue.recurring(free)
        left = [*(job for job in free if job.id not in recurring), *(job for job in jobs if job.running)]
        if left := [*left, *_cut_short(jobs, found)]:
            quoted = " ".join(said.split())[-400:].rstrip(".") or "nothing"
            reason = f"Slurm did not hold, requeue or end the jobs {listed(names_of(left))}. It said: {quoted}."
            fix = "Look at job_submit.lua, which may refuse the change. Then run again."
            raise Failure(blocker(Id.JOBS_NOT_HELD, f"Slurm in {self.cluster.description.namespace}", reason, fix))


def _cut_short(jobs: Sequence[QueueEntry], found: JobLists) -> list[QueueEntry]:
    """The jobs that were to be requeued, and that slurmctld has ended by itself meanwhile."""
    due = set(found["requeued"])
    return [job for job in jobs if job.state in ("TIMEOUT", "NODE_FAIL", "PREEMPTED") and job.names[0] in due]


def _as_before(job: QueueEntry, requeue: bool, held_by_user: bool) -> QueueEntry:
    reason = "JobHeldUser" if held_by_user else "JobHeldAdmin"
    return replace(job, state="PENDING", requeue=requeue, priority=0, reason=reason)


def review(jobs: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    """A warning for each of LISTS that the user should look at."""
    some = {kind: listed(names, _SHOWN) for kind, names in jobs.items()}
    if jobs["held"]:
        reason = f"Jobs that may have run since the backup are held: {some['held']}."
        fix = "Cancel those that must not run again, then run the release_jobs playbook."
        yield warning(Id.JOBS_HELD, _PATH, reason, fix)
    if jobs["requeued"]:
        reason = f"These jobs ran when the backup was taken, and are requeued: {some['requeued']}."
        yield warning(Id.JOBS_REQUEUED, _PATH, reason, "They start from the beginning once they are released.")
    if jobs["ended"]:
        reason = f"These jobs are ended, as they allow no requeue or their srun or salloc is gone: {some['ended']}."
        yield warning(Id.JOBS_ENDED, _PATH, reason, "Tell their owners to submit them again.")
    if jobs["absent"]:
        reason = f"These jobs are not in the backup's queue, so their open records are closed: {some['absent']}."
        yield warning(Id.JOBS_ABSENT, _PATH, reason, "'sacct -j ID -o User,SubmitLine' shows what to submit again.")
    if jobs["unrecorded"]:
        reason = f"The backup has no record of these jobs, and Slurm cannot make all anew: {some['unrecorded']}."
        yield warning(Id.JOBS_UNRECORDED, _PATH, reason, "Cancel them and have them submitted again.")
