"""What a restore does with each job in a backup's queue, and with its accounting records.

The queue is as slurmctld saved it, at the time `saved_at`. The records may go on for a little after that, or in
format 1 end before it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..._cluster.data.job_records import JobRecord, RecordChanges, RecordState
from ..._cluster.data.queued_jobs import QueueEntry

# After NODE_FAIL or PREEMPTED a job may go back into the queue.
_FINAL = (
    *(RecordState.COMPLETED, RecordState.CANCELLED, RecordState.FAILED, RecordState.TIMEOUT),
    *(RecordState.DEADLINE, RecordState.OUT_OF_MEMORY),
)


@dataclass
class Treatment(RecordChanges):
    """What a restore does with the jobs and their records. A job that is in none of the lists is only held."""

    requeue: list[QueueEntry] = field(default_factory=list)
    end: list[QueueEntry] = field(default_factory=list)
    """They cannot run again: they allow no requeue, or their srun or salloc is gone."""
    finished: list[QueueEntry] = field(default_factory=list)
    """Their records say that they have ended."""
    unrecorded: list[QueueEntry] = field(default_factory=list)
    """They wait, and have no record."""
    absent: set[int] = field(default_factory=set)
    """Jobs that have an open record and are not in the queue."""


def treat(queue: Sequence[QueueEntry], records: Iterable[JobRecord] | None, saved_at: int) -> Treatment:
    """Decides what to do with each job and record.

    `records` are those of the queue's jobs and all open ones, or None where none are kept.
    Carrying out a part of the result and asking again gives what is left, so a killed restore can go on.
    """
    by_job: dict[int, list[JobRecord]] = defaultdict(list)
    for record in sorted(records or (), key=lambda each: each.submitted):
        by_job[record.job].append(record)
    live = [job for job in queue if job.live]
    awaited = {id for job in live for id in _awaited(job.dependency)}
    result = Treatment()
    for job in live:
        # Earlier ones are of earlier runs, or of a job that had this ID before the count started over.
        own = [each for each in by_job[job.id] if each.submitted >= job.submitted]
        by_job[job.id] = [each for each in by_job[job.id] if each.submitted < job.submitted]
        if own and _has_finished(job, own[-1], awaited):
            result.finished.append(job)
            result.close.update((each.key, _closed(each)) for each in own)
        elif job.waiting and not job.batch:
            result.end.append(job)
            result.close.update((each.key, _closed(each)) for each in own)
        else:
            _treat_unfinished(job, own, saved_at, result)
            if records is not None and job.waiting and not (own and own[0].submitted <= max(saved_at, job.submitted)):
                result.unrecorded.append(job)
    left = [each for rows in by_job.values() for each in rows if each.open]
    result.close.update((each.key, _closed(each)) for each in left)
    arrays = {job.array for job in live if len(job.tasks) > 1}
    result.absent = {each.job for each in left if each.array not in arrays} - {job.id for job in live}
    return result


def _awaited(dependency: str) -> Iterator[int]:
    """The jobs whose success or failure it waits for."""
    return map(int, re.findall(r"(?:afterok|afternotok|aftercorr):([0-9]+)", dependency))


def _has_finished(job: QueueEntry, last: JobRecord, awaited: set[int]) -> bool:
    """Whether its record shows its end. One with dependents runs again, as they take scancel for a failure."""
    if len(job.tasks) > 1:  # The last task to start takes over the record that all shared.
        return last.state == RecordState.CANCELLED and not last.started
    if job.completing and last.submitted == job.submitted:
        return False
    return last.state in _FINAL and not (last.state == RecordState.COMPLETED and {job.id, job.array} & awaited)


def _treat_unfinished(job: QueueEntry, own: Sequence[JobRecord], saved_at: int, result: Treatment) -> None:
    again = job.batch and job.requeue
    if job.running:
        (result.requeue if again else result.end).append(job)
    for index, record in enumerate(own):
        if job.waiting and not index and record.submitted <= max(saved_at, job.submitted):
            if record.started or not record.open:
                result.reopen.append(record.key)
        elif record.open and not record.started and record.submitted > job.submitted:
            result.delete.append(record.key)
        elif record.open:
            result.close[record.key] = RecordState.REQUEUED if again else RecordState.NODE_FAIL
        elif job.running:
            result.close[record.key] = record.state


def _closed(record: JobRecord) -> int:
    if not record.open:
        return record.state
    return RecordState.NODE_FAIL if record.started else RecordState.CANCELLED
