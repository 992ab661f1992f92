"""Changes of slurmdbd.conf that make slurmdbd delete records sooner."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..._core.findings import Finding, Id, as_warning, hazard
from ..._core.wording import counted
from .syntax import Configuration, ConfSetting, Place
from .values import Age, age, number


@dataclass(frozen=True)
class Records:
    """A kind of record. Its `tables` are a pattern, in which `time` is what slurmdbd compares.

    `older_keys` count months, and win over `key`.
    """

    key: str
    noun: str
    tables: str
    time: str = "time_end"
    older_keys: str = ""


KINDS = (
    Records("PurgeJobAfter", "job record", ".*_job_table", older_keys="PurgeJobMonths"),
    Records("PurgeStepAfter", "step record", ".*_step_table", older_keys="PurgeStepMonths StepPurge"),
    Records("PurgeEventAfter", "node event", ".*_event_table", older_keys="PurgeEventMonths"),
    Records("PurgeResvAfter", "reservation record", ".*_resv_table"),
    Records("PurgeSuspendAfter", "suspend record", ".*_suspend_table", older_keys="PurgeSuspendMonths"),
    Records("PurgeTXNAfter", "transaction", "txn_table", "timestamp", "PurgeTXNMonths"),
    Records("PurgeUsageAfter", "usage record", ".*_usage_(hour|day|month)_table", "mod_time", "PurgeUsageMonths"),
    Records("PurgeJobScriptAfter", "job script", ".*_job_script_table", "UNIX_TIMESTAMP(last_used)"),
    Records("PurgeJobEnvAfter", "job environment", ".*_job_env_table", "UNIX_TIMESTAMP(last_used)"),
)


@dataclass(frozen=True)
class Purge:
    records: Records
    age: Age
    was: Age | None
    path: str

    def cutoff(self, now: datetime) -> int:
        """The last second whose records go. slurmdbd counts back from the start of the hour, day or month."""
        start = now.replace(minute=0, second=0, microsecond=0)
        if self.age.unit == "months":
            year, month = divmod(max(start.year * 12 + start.month - 1 - self.age.count, 1970 * 12), 12)
            return int(start.replace(year=year, month=month + 1, day=1, hour=0).timestamp()) - 1
        start = start if self.age.unit == "hours" else start.replace(hour=0)
        return int((start - timedelta(hours=self.age.hours)).timestamp()) - 1

    def detail(self, count: int | None) -> str:
        which = f"{self.records.noun}s" if count is None else counted(count, self.records.noun)
        return f"purges {which} older than {self.age}"

    def finding(self, count: int | None, why_unknown: str = "") -> Finding:
        """The hazard of this purge. Its allow entry names the time, so that it does not cover a shorter one."""
        noun, before = self.records.noun, f"for {self.was}" if self.was else "for ever"
        due = f"Those that are older were not counted: {why_unknown}"
        if count is not None:
            due = f"It deletes {counted(count, noun)} at its next purge, and more as they age"
        reason = f"slurmdbd would keep {noun}s for {self.age}, not {before}. {due}."
        fix = "Keep them longer, or take a backup first."
        subject = f"{self.records.key}={self.age}"
        found = hazard(Id.PURGES_RECORDS, self.path, reason, fix, subject=subject, destroys_data=True)
        return as_warning(found) if count == 0 else found


def _kept(records: Records, values: Mapping[str, str]) -> tuple[str, Age | None]:
    """The lower-case key that decides, and how long it keeps the records."""
    oldest = "JobPurge" if records.key == "PurgeJobAfter" else ""
    for key in reversed(f"{oldest} {records.key} {records.older_keys}".lower().split()):
        if key == records.key.lower() and key in values:
            return key, age(values[key].replace(" ", "").rstrip("*"))
        if key in values:
            return key, Age(months, "months") if (months := number(values[key])) else None
    return "", None


def purges(running: Mapping[str, str], applied: Mapping[str, str], wanted: Configuration) -> Iterator[Purge]:
    """The purges that are new or sooner. A platform's default counts only where it would take over from a value."""
    final, values = wanted.final(Place.SLURMDBD), wanted.values(Place.SLURMDBD)
    for records in KINDS:
        (key, new), (_, was) = _kept(records, values), _kept(records, running)
        path = final.get(key, ConfSetting(Place.SLURMDBD)).path
        if new and (path or new != _kept(records, applied)[1]) and (not was or new.hours < was.hours):
            yield Purge(records, new, was, path or f"slipway_database.conf.{records.key}")
