"""What a restore does with each job in a backup's queue, and with its accounting records.

The queue is that of the moment at which slurmctld saved it. The records may go on for a little after that moment, or
in format 1 end before it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby

HOLD_MARK = "slipway: held by a restore"
"""Ends the AdminComment of each job that a restore holds, so the mark is saved and backed up with the job."""

_FIELD_END, _JOB_END = "\x1f", "\x1e\n"
_FIELDS = (
    *("JobID", "ArrayJobID", "ArrayTaskID", "HetJobID", "State", "PriorityLong", "Reason", "SubmitTime"),
    *("BatchFlag", "Requeue", "UserName", "Dependency"),
)
QUEUE_FORMAT = "".join(f"{name}:{_FIELD_END}," for name in _FIELDS) + f"admin_comment:{_JOB_END[0]}"
_RUNNING = ("RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED", "SIGNALING", "RESIZING")
_WAITING = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING")
# slurmctld takes the priority from a job that no node can run, and gives it back by itself.
_NOBODYS_HOLDS = ("BadConstraints",)
_RANGES_IN_A_NAME = 2000


class RecordState(IntEnum):
    """As the job table has them."""

    PENDING = 0
    RUNNING = 1
    SUSPENDED = 2
    COMPLETED = 3
    CANCELLED = 4
    FAILED = 5
    TIMEOUT = 6
    NODE_FAIL = 7
    DEADLINE = 10
    OUT_OF_MEMORY = 11
    REQUEUED = 0x400


# After NODE_FAIL or PREEMPTED a job may go back into the queue.
_FINAL = (
    *(RecordState.COMPLETED, RecordState.CANCELLED, RecordState.FAILED, RecordState.TIMEOUT),
    *(RecordState.DEADLINE, RecordState.OUT_OF_MEMORY),
)


@dataclass(frozen=True)
class QueuedJob:
    """One of slurmctld's job records. The tasks of an array that have not started share one."""

    id: int
    state: str
    array: int = 0
    tasks: tuple[int, ...] = ()
    heterogeneous: bool = False
    priority: int = 1
    reason: str = ""
    submitted: int = 0
    batch: bool = True
    requeue: bool = True
    user: str = ""
    dependency: str = ""
    comment: str = ""

    @property
    def names(self) -> list[str]:
        """What scontrol and scancel take for this record alone. An array's bare ID would mean all of its tasks."""
        if len(self.tasks) < 2:
            return [f"{self.array}_{self.tasks[0]}" if self.tasks else str(self.id)]
        spans = ranges(self.tasks)
        starts = range(0, len(spans), _RANGES_IN_A_NAME)
        return [f"{self.array}_[{','.join(spans[start : start + _RANGES_IN_A_NAME])}]" for start in starts]

    @property
    def running(self) -> bool:
        return self.state in _RUNNING

    @property
    def waiting(self) -> bool:
        return self.state in _WAITING

    @property
    def completing(self) -> bool:
        """It has ended, or is on its way back into the queue. squeue does not say which."""
        return self.state in ("COMPLETING", "STAGE_OUT")

    @property
    def live(self) -> bool:
        return self.waiting or self.running or self.completing

    @property
    def held(self) -> bool:
        return self.live and self.priority == 0 and self.reason not in _NOBODYS_HOLDS

    @property
    def held_by_user(self) -> bool:
        return self.held and self.reason == "JobHeldUser"

    @property
    def marked(self) -> bool:
        return self.comment.endswith(HOLD_MARK)

    @property
    def held_by_restore(self) -> bool:
        """A restore holds as an admin, so a user's hold on a marked job came after somebody released it."""
        return self.marked and self.held and not self.held_by_user

    @property
    def comment_with_mark(self) -> str:
        return self.comment if self.marked else f"{self.comment}; {HOLD_MARK}" if self.comment else HOLD_MARK

    @property
    def comment_without_mark(self) -> str:
        return self.comment.removesuffix(HOLD_MARK).removesuffix("; ") if self.marked else self.comment


@dataclass(frozen=True)
class Record:
    """A row of the job table: one run of a job, or its wait for one."""

    key: int
    job: int
    submitted: int
    started: int
    state: int
    array: int = 0

    @property
    def open(self) -> bool:
        return self.state <= RecordState.SUSPENDED


@dataclass
class Treatment:
    """Each job that is in none of the lists only waits, and is held."""

    requeue: list[QueuedJob] = field(default_factory=list)
    end: list[QueuedJob] = field(default_factory=list)
    """They cannot run again: they allow no requeue, or their srun or salloc is gone."""
    finished: list[QueuedJob] = field(default_factory=list)
    """Their records say that they have ended."""
    unrecorded: list[QueuedJob] = field(default_factory=list)
    """They wait, and have no record."""
    absent: set[int] = field(default_factory=set)
    """Jobs that have an open record and are not in the queue."""
    close: dict[int, int] = field(default_factory=dict)
    """The last state of each record that slurmctld must no longer write to, by key."""
    reopen: list[int] = field(default_factory=list)
    """Records of waiting jobs that show a start which the queue does not know."""
    delete: list[int] = field(default_factory=list)
    """Records of a wait that began after the queue was saved, of a job that is still to get its own."""


def parse_queue(text: str) -> list[QueuedJob]:
    """Read `squeue --array --Format=QUEUE_FORMAT`, with times in seconds. Raises ValueError for another form."""
    rows: dict[int, list[str]] = {}
    tasks: dict[int, list[int]] = defaultdict(list)
    for line in text.split(_JOB_END)[:-1]:
        row = line.split(_FIELD_END, len(_FIELDS))
        rows.setdefault(int(row[0]), row)
        if len(row) > 2 and row[2].isdigit():
            tasks[int(row[0])].append(int(row[2]))
    return [_job(rows[id], sorted(tasks[id])) for id in sorted(rows)]


def _job(row: Sequence[str], tasks: Sequence[int]) -> QueuedJob:
    id, array, _, leader, state, priority, reason, submitted, batch, requeue, user, dependency, comment = row
    return QueuedJob(
        id=int(id),
        state=state,
        array=int(array) if tasks else 0,
        tasks=tuple(tasks),
        heterogeneous=leader.isdigit() and leader != "0",
        priority=int(priority),
        reason=reason,
        submitted=int(submitted),
        batch=batch != "0",
        requeue=requeue != "0",
        user=user,
        dependency=dependency,
        comment="" if comment == "(null)" else comment,
    )


def ranges(numbers: Iterable[int]) -> list[str]:
    """Such as `1-3` and `7`."""
    runs = groupby(enumerate(sorted(numbers)), lambda each: each[1] - each[0])
    spans = ([number for _, number in run] for _, run in runs)
    return [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]


def names_of(jobs: Iterable[QueuedJob]) -> list[str]:
    return [name for job in jobs for name in job.names]


def treat(queue: Sequence[QueuedJob], records: Iterable[Record] | None, moment: int) -> Treatment:
    """`records` are all those of the queue's jobs, and each open one. They are None where none are kept.

    Carrying out a part of the result and asking again gives what is left, so a killed restore can go on.
    """
    by_job: dict[int, list[Record]] = defaultdict(list)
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
            _go_on(job, own, moment, result)
            if records is not None and job.waiting and not (own and own[0].submitted <= max(moment, job.submitted)):
                result.unrecorded.append(job)
    left = [each for rows in by_job.values() for each in rows if each.open]
    result.close.update((each.key, _closed(each)) for each in left)
    arrays = {job.array for job in live if len(job.tasks) > 1}
    result.absent = {each.job for each in left if each.array not in arrays} - {job.id for job in live}
    return result


def _awaited(dependency: str) -> Iterator[int]:
    """The jobs whose success or failure it waits for."""
    return map(int, re.findall(r"(?:afterok|afternotok|aftercorr):([0-9]+)", dependency))


def _has_finished(job: QueuedJob, last: Record, awaited: set[int]) -> bool:
    """A job leaves the queue by scancel, which its dependents take for a failure. So theirs must run again."""
    if len(job.tasks) > 1:  # The last task to start takes over the record that all shared.
        return last.state == RecordState.CANCELLED and not last.started
    if job.completing and last.submitted == job.submitted:
        return False
    return last.state in _FINAL and not (last.state == RecordState.COMPLETED and {job.id, job.array} & awaited)


def _go_on(job: QueuedJob, own: Sequence[Record], moment: int, result: Treatment) -> None:
    again = job.batch and job.requeue
    if job.running:
        (result.requeue if again else result.end).append(job)
    for index, record in enumerate(own):
        if job.waiting and not index and record.submitted <= max(moment, job.submitted):
            if record.started or not record.open:
                result.reopen.append(record.key)
        elif record.open and not record.started and record.submitted > job.submitted:
            result.delete.append(record.key)
        elif record.open:
            result.close[record.key] = RecordState.REQUEUED if again else RecordState.NODE_FAIL
        elif job.running:
            result.close[record.key] = record.state


def _closed(record: Record) -> int:
    if not record.open:
        return record.state
    return RecordState.NODE_FAIL if record.started else RecordState.CANCELLED
