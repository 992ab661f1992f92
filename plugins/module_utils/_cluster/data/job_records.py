"""One cluster's records of jobs and steps, in the accounting database."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from ..._clients.mysql import SqlDatabase


class RecordState(IntEnum):
    """A job's state, as the job table stores it."""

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


@dataclass(frozen=True)
class JobRecord:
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
class RecordChanges:
    """Changes to rows of the job table, by their keys."""

    close: dict[int, int] = field(default_factory=dict)
    """The last state of each record that slurmctld must no longer write to, by key."""
    reopen: list[int] = field(default_factory=list)
    """Records of waiting jobs that show a start which the queue does not know."""
    delete: list[int] = field(default_factory=list)
    """Records of a wait that began after the queue was saved, of a job that is still to get its own."""


_KEYS_AT_ONCE = 5000
# slurmctld finds a record by its key, and writes a job's end again at each start. With this bit, which no key of
# Slurm's has before 2039, a record is out of its reach.
_CLOSED_BIT = 1 << 51
_OPEN = f"state <= {RecordState.SUSPENDED:d}"
_RECENT_DAYS = 90


@dataclass(frozen=True)
class JobRecords:
    database: SqlDatabase
    cluster: str

    @classmethod
    def of(cls, database: SqlDatabase | None, cluster_name: str) -> JobRecords | None:
        """The cluster's records, or None without a database or if it has never registered there."""
        cluster = cluster_name.lower()
        return cls(database, cluster) if database and f"{cluster}_job_table" in database.tables() else None

    def counts(self, *, uncommitted: bool) -> list[int]:
        """How many jobs and steps there are, have started and have ended. Only a purge lowers these."""
        level = "READ UNCOMMITTED" if uncommitted else "READ COMMITTED"
        counted = "COUNT(*), COUNT(NULLIF(time_start, 0)), COUNT(NULLIF(time_end, 0))"
        selects = "".join(f"SELECT {counted} FROM {self._table(kind)};\n" for kind in ("job", "step"))
        rows = self.database.query(f"SET SESSION TRANSACTION ISOLATION LEVEL {level};\n{selects}")
        return [int(cell) for row in rows for cell in row]

    def busiest_day(self, before: int) -> int:
        """The most jobs that were submitted on one day of the three months before that time."""
        recent = f"time_submit > {before - _RECENT_DAYS * 86400}"
        days = f"SELECT COUNT(*) AS jobs FROM {self._table('job')} WHERE {recent} GROUP BY time_submit DIV 86400"
        return int(self.database.query(f"SELECT COALESCE(MAX(jobs), 0) FROM ({days}) AS days;")[0][0])

    def end_running(self, saved_at: int) -> None:
        """Ends each run at `saved_at`, or slurmdbd would charge it for all the time since."""
        ended = f"time_end = GREATEST(time_start, {saved_at})"
        self.database.query(f"UPDATE {self._table('job')} SET {ended} WHERE time_end = 0 AND time_start > 0;")

    def read(self, jobs: Iterable[int]) -> list[JobRecord]:
        """The records of these jobs, and all that are open."""
        columns = "job_db_inx, id_job, time_submit, time_start, state, id_array_job"
        conditions = (_OPEN, *(f"id_job IN ({ids})" for ids in _lists(jobs)))
        select = f"SELECT {columns} FROM {self._table('job')} WHERE NOT deleted"
        sql = "".join(f"{select} AND {each};\n" for each in conditions)
        return list({JobRecord(*map(int, row)) for row in self.database.query(sql)})

    def change(self, changes: RecordChanges, saved_at: int) -> None:
        """Makes the changes in one transaction."""
        if statements := "".join(f"{each};\n" for each in self._statements(changes, saved_at)):
            self.database.query(f"START TRANSACTION;\n{statements}COMMIT;")

    def _statements(self, changes: RecordChanges, saved_at: int) -> Iterator[str]:
        jobs, steps, suspends = (self._table(kind) for kind in ("job", "step", "suspend"))
        for keys in _lists(changes.delete):
            yield f"DELETE FROM {jobs} WHERE job_db_inx IN ({keys})"
        for keys in _lists(changes.reopen):
            waiting = "state = 0, time_start = 0, time_end = 0, time_suspended = 0, exit_code = 0, derived_ec = 0"
            unplaced = "kill_requid = NULL, nodelist = 'None assigned', nodes_alloc = 0, tres_alloc = ''"
            yield f"UPDATE {jobs} SET {waiting}, {unplaced} WHERE job_db_inx IN ({keys})"
            yield from (f"DELETE FROM {table} WHERE job_db_inx IN ({keys})" for table in (steps, suspends))
        moved = f"job_db_inx = job_db_inx | {_CLOSED_BIT}"
        for state in set(changes.close.values()):
            for keys in _lists(key for key, each in changes.close.items() if each == state):
                where, last = f"WHERE job_db_inx IN ({keys})", f"time_end = IF(time_end, time_end, GREATEST({saved_at}"
                cut_short = f"state = IF({_OPEN}, {RecordState.CANCELLED:d}, state)"
                yield f"UPDATE {jobs} SET state = {state:d}, {last}, time_submit, time_start)), {moved} {where}"
                yield f"UPDATE {steps} SET {cut_short}, {last}, time_start)), {moved} {where}"
                yield f"UPDATE {suspends} SET {last}, time_start)), {moved} {where}"

    def _table(self, kind: str) -> str:
        return self.database.table(f"{self.cluster}_{kind}_table")


def _lists(numbers: Iterable[int]) -> list[str]:
    ordered = [str(each) for each in sorted(numbers)]
    return [",".join(ordered[start : start + _KEYS_AT_ONCE]) for start in range(0, len(ordered), _KEYS_AT_ONCE)]
