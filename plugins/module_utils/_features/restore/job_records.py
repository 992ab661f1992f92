"""One cluster's records of jobs and steps, in the accounting database."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._clients.mysql import Database
from .job_rules import Record, RecordState, Treatment

_KEYS_AT_ONCE = 5000
# slurmctld finds a record by its key, and writes a job's end again at each start. With this bit, which no key of
# Slurm's has before 2039, a record is out of its reach.
_CLOSED_BIT = 1 << 51
_OPEN = f"state <= {RecordState.SUSPENDED:d}"
_RECENT_DAYS = 90


@dataclass(frozen=True)
class JobRecords:
    database: Database
    cluster: str

    @classmethod
    def of(cls, database: Database | None, cluster_name: str) -> JobRecords | None:
        """None without a database, or if the cluster has never registered there."""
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

    def stop_clocks(self, moment: int) -> None:
        """End each run at `moment`, or slurmdbd would charge it for all the time since."""
        ended = f"time_end = GREATEST(time_start, {moment})"
        self.database.query(f"UPDATE {self._table('job')} SET {ended} WHERE time_end = 0 AND time_start > 0;")

    def read(self, jobs: Iterable[int]) -> list[Record]:
        """Those of these jobs, and all that are open."""
        columns = "job_db_inx, id_job, time_submit, time_start, state, id_array_job"
        conditions = (_OPEN, *(f"id_job IN ({ids})" for ids in _lists(jobs)))
        sql = "".join(
            f"SELECT {columns} FROM {self._table('job')} WHERE NOT deleted AND {each};\n" for each in conditions
        )
        return list({Record(*map(int, row)) for row in self.database.query(sql)})

    def change(self, treatment: Treatment, moment: int) -> None:
        """All in one transaction."""
        if statements := "".join(f"{each};\n" for each in self._statements(treatment, moment)):
            self.database.query(f"START TRANSACTION;\n{statements}COMMIT;")

    def _statements(self, treatment: Treatment, moment: int) -> Iterator[str]:
        jobs, steps, suspends = (self._table(kind) for kind in ("job", "step", "suspend"))
        for keys in _lists(treatment.delete):
            yield f"DELETE FROM {jobs} WHERE job_db_inx IN ({keys})"
        for keys in _lists(treatment.reopen):
            waiting = "state = 0, time_start = 0, time_end = 0, time_suspended = 0, exit_code = 0, derived_ec = 0"
            unplaced = "kill_requid = NULL, nodelist = 'None assigned', nodes_alloc = 0, tres_alloc = ''"
            yield f"UPDATE {jobs} SET {waiting}, {unplaced} WHERE job_db_inx IN ({keys})"
            yield from (f"DELETE FROM {table} WHERE job_db_inx IN ({keys})" for table in (steps, suspends))
        moved = f"job_db_inx = job_db_inx | {_CLOSED_BIT}"
        for state in set(treatment.close.values()):
            for keys in _lists(key for key, each in treatment.close.items() if each == state):
                where, last = f"WHERE job_db_inx IN ({keys})", f"time_end = IF(time_end, time_end, GREATEST({moment}"
                cut_short = f"state = IF({_OPEN}, {RecordState.CANCELLED:d}, state)"
                yield f"UPDATE {jobs} SET state = {state:d}, {last}, time_submit, time_start)), {moved} {where}"
                yield f"UPDATE {steps} SET {cut_short}, {last}, time_start)), {moved} {where}"
                yield f"UPDATE {suspends} SET {last}, time_start)), {moved} {where}"

    def _table(self, kind: str) -> str:
        return self.database.table(f"{self.cluster}_{kind}_table")


def _lists(numbers: Iterable[int]) -> list[str]:
    ordered = [str(each) for each in sorted(numbers)]
    return [",".join(ordered[start : start + _KEYS_AT_ONCE]) for start in range(0, len(ordered), _KEYS_AT_ONCE)]
