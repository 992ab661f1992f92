"""The jobs in slurmctld's queue, with the detail that holding and releasing them needs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
_AUTOMATIC_HOLDS = ("BadConstraints",)
_RANGES_IN_A_NAME = 2000


@dataclass(frozen=True)
class QueueEntry:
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
        """Whether it has ended or is being requeued. squeue does not say which."""
        return self.state in ("COMPLETING", "STAGE_OUT")

    @property
    def live(self) -> bool:
        return self.waiting or self.running or self.completing

    @property
    def held(self) -> bool:
        return self.live and self.priority == 0 and self.reason not in _AUTOMATIC_HOLDS

    @property
    def held_by_user(self) -> bool:
        return self.held and self.reason == "JobHeldUser"

    @property
    def marked(self) -> bool:
        return self.comment.endswith(HOLD_MARK)

    @property
    def held_by_restore(self) -> bool:
        """Whether the hold is a restore's. That is an admin's hold, so a user's came after somebody released it."""
        return self.marked and self.held and not self.held_by_user

    @property
    def comment_with_mark(self) -> str:
        return self.comment if self.marked else f"{self.comment}; {HOLD_MARK}" if self.comment else HOLD_MARK

    @property
    def comment_without_mark(self) -> str:
        return self.comment.removesuffix(HOLD_MARK).removesuffix("; ") if self.marked else self.comment


def parse_queue(text: str) -> list[QueueEntry]:
    """Reads `squeue --array --Format=QUEUE_FORMAT`, with times in seconds. Raises ValueError for another form."""
    rows: dict[int, list[str]] = {}
    tasks: dict[int, list[int]] = defaultdict(list)
    for line in text.split(_JOB_END)[:-1]:
        row = line.split(_FIELD_END, len(_FIELDS))
        rows.setdefault(int(row[0]), row)
        if len(row) > 2 and row[2].isdigit():
            tasks[int(row[0])].append(int(row[2]))
    return [_job(rows[id], sorted(tasks[id])) for id in sorted(rows)]


def _job(row: Sequence[str], tasks: Sequence[int]) -> QueueEntry:
    id, array, _, leader, state, priority, reason, submitted, batch, requeue, user, dependency, comment = row
    return QueueEntry(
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
    """The numbers as ranges, such as `1-3` and `7`."""
    runs = groupby(enumerate(sorted(numbers)), lambda each: each[1] - each[0])
    spans = ([number for _, number in run] for _, run in runs)
    return [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]


def names_of(jobs: Iterable[QueueEntry]) -> list[str]:
    return [name for job in jobs for name in job.names]
