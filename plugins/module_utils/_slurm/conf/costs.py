"""Changes of slurm.conf that cost jobs when slurmctld next reads its saved state."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from ..._core.findings import Finding, Id, blocker
from ..._core.wording import counted
from .check import by_name
from .combinations import DEFAULTS
from .syntax import Configuration, Place
from .values import number, words

QUEUE_FORMAT = "StateCompact:|,JobID:|,ArrayTaskID:|,tres-per-node:|,tres-per-job:|,tres-per-task:|,tres-per-socket:"
_ENDED = ("BF", "CA", "CD", "DL", "F", "NF", "OOM", "PR", "RV", "TO")
_WAITING = ("PD", "RD", "RF", "RH", "RQ", "SE")
_NEARLY_FULL = 0.9
_PLATFORM_DEFAULT = "the platform's default"


@dataclass(frozen=True)
class QueuedJob:
    """One job or array task. The tasks that have not left their array's record share its `id`."""

    state: str
    id: int
    task: int
    gres: frozenset[str]


@dataclass(frozen=True)
class Queue:
    """All that slurmctld holds. `closed` says that no node takes new jobs."""

    jobs: list[QueuedJob]
    nodes: int
    closed: bool

    @property
    def unfinished(self) -> list[QueuedJob]:
        return [each for each in self.jobs if each.state not in _ENDED]

    @property
    def may_run(self) -> list[QueuedJob]:
        """The jobs that run, or could start before slurmctld restarts."""
        return [each for each in self.unfinished if each.state not in _WAITING or not self.closed]


@dataclass(frozen=True)
class Risk:
    """A change that may cost jobs. `judge` gives the finding for a queue, if that queue would lose any."""

    key: str
    path: str
    change: str
    judge: Callable[[Queue], Finding | None]

    def unknown(self, why: str) -> Finding:
        reason = f"{self.change}, which can lose jobs, and {why}."
        fix = "Keep it as it is until Slurm runs, so that its jobs can be counted."
        return by_name(blocker(Id.SLURM_KEY_LOSES_JOBS, self.path, reason, fix), self.key)


def parse_queue(text: str) -> list[QueuedJob]:
    """Read `squeue --array --Format=QUEUE_FORMAT`. Raises ValueError for a line of another form."""
    jobs = []
    for line in filter(str.strip, text.splitlines()):
        state, id, task, asked = (each.strip() for each in line.split("|", 3))
        gres = frozenset(re.findall(r"gres[/:](\w+)", asked))
        jobs.append(QueuedJob(state, int(id), int(task) if task.isdigit() else 0, gres))
    return jobs


def risks(running: Mapping[str, str], applied: Mapping[str, str], wanted: Configuration) -> Iterator[Risk]:
    """The changes that may cost jobs, from what slurmctld has (`running`) and was last given, by lower-case key."""
    final, values = wanted.final(Place.SLURM), wanted.values(Place.SLURM)

    def is_known(key: str) -> bool:
        """Whether a key's new value is known. If the platform's own is not, a key left alone is taken not to change."""
        given = key in final and bool(final[key].path)
        return wanted.exact or given or applied.get(key) != values.get(key)

    def risk(key: str, change: str, count: Callable[[Queue], int], effect: str, fix: str) -> Risk:
        path = (final[key.lower()].path if key.lower() in final else "") or f"slipway_slurm_conf.{key}"

        def judge(queue: Queue) -> Finding | None:
            if not (jobs := count(queue)):
                return None
            return blocker(Id.SLURM_KEY_LOSES_JOBS, path, f"{change}. {effect.format(counted(jobs, 'job'))}.", fix)

        return Risk(key, path, change, judge)

    if (limit := _job_limit(values)) < (was := _job_limit(running)):
        yield _fewer_jobs(was, limit, final["maxjobcount"].path if "maxjobcount" in final else "")
    for key, (count, effect, fix) in _CHANGES.items():
        lower = key.lower()
        new = values.get(lower, DEFAULTS.get(lower, "" if key == "SwitchType" else None))
        if new is None and lower in applied:
            new = _PLATFORM_DEFAULT
        if new is not None and is_known(lower) and _plain(new) != _plain(running.get(lower, DEFAULTS.get(lower, ""))):
            yield risk(key, f"{key} would change", count, effect, fix)
    for key, (above, effect) in _LIMITS.items():
        old, lowered = (number(each.get(key.lower(), DEFAULTS.get(key.lower(), ""))) for each in (running, values))
        if old and lowered is not None and lowered < old and is_known(key.lower()):
            change, fix = f"{key} would fall from {old:,} to {lowered:,}", f"Set it to {old} for now."
            yield risk(key, change, partial(above, lowered), effect, fix)
    gone = set(words(running.get("grestypes", ""))) - set(words(values.get("grestypes", "")))
    if gone and is_known("grestypes"):
        yield risk(
            "GresTypes",
            f"GresTypes would lose {', '.join(sorted(gone))}",
            lambda queue: sum(not gone.isdisjoint(each.gres) for each in queue.unfinished),
            "slurmctld would forget what {} asked for",
            "Keep it until they have ended.",
        )
    if skipped := set(words(values.get("slurmjobskipids", ""))) - set(words(applied.get("slurmjobskipids", ""))):
        yield risk(
            "SlurmJobSkipIds",
            "SlurmJobSkipIds would name more jobs",
            lambda queue: sum(str(each.id) in skipped for each in queue.unfinished),
            "slurmctld would delete {}",
            "Cancel them with scancel, or correct the list.",
        )


def _plain(value: str) -> str:
    """A plugin's name without its type, or a folder without its last slash."""
    return value.rstrip("/") if value.startswith("/") else value.rpartition("/")[2].removeprefix("none")


def _job_limit(values: Mapping[str, str]) -> int:
    """The effective MaxJobCount, which Slurm lowers to the number of job IDs."""
    most, first, last = (
        number(values.get(key, DEFAULTS[key])) or 0 for key in ("maxjobcount", "firstjobid", "maxjobid")
    )
    return min(most, last - first + 1)


def _fewer_jobs(was: int, limit: int, given: str) -> Risk:
    path = given or "slipway_slurm_conf.MaxJobCount"
    change = f"MaxJobCount would fall from {was:,} to {limit:,}" + ("" if given else ", as it is not set")

    def judge(queue: Queue) -> Finding | None:
        held = f"{change}. slurmctld holds {counted(len(queue.jobs), 'job')}"
        fix = f"Set MaxJobCount to {was} until the queue is shorter."
        if len(queue.jobs) > limit:
            reason = f"{held}, and would drop {len(queue.jobs) - limit:,} when it restarts, running ones too."
            return blocker(Id.SLURM_KEY_LOSES_JOBS, path, reason, fix)
        if len(queue.jobs) > limit * _NEARLY_FULL:
            reason = f"{held}, and would drop all above the limit that are submitted before it restarts."
            return by_name(blocker(Id.SLURM_KEY_LOSES_JOBS, path, reason, fix), "MaxJobCount")
        return None

    return Risk("MaxJobCount", path, change, judge)


_EMPTY_QUEUE = "Keep it as it is, or change it when no job is queued or running."
_DRAINED = "Keep it as it is, or run the drain playbook first and the resume playbook afterwards."
_CHANGES: dict[str, tuple[Callable[[Queue], int], str, str]] = {
    "SelectType": (lambda queue: len(queue.unfinished), "slurmctld would lose {}", _EMPTY_QUEUE),
    "StateSaveLocation": (lambda queue: len(queue.unfinished), "The old folder would keep {}", _EMPTY_QUEUE),
    "SwitchType": (lambda queue: len(queue.may_run), "With {} running or free to start, all may be lost", _DRAINED),
    **dict.fromkeys(
        ("AuthType", "CredType"),
        (lambda queue: len(queue.may_run), "With {} running or free to start, steps could not finish", _DRAINED),
    ),
}
_LIMITS: dict[str, tuple[Callable[[int, Queue], int], str]] = {
    "MaxNodeCount": (
        lambda most, queue: len(queue.unfinished) if queue.nodes > most else 0,
        "slurmctld has more nodes, and would forget some, which can fail any of {}",
    ),
    "MaxJobId": (
        lambda most, queue: sum(each.id > most for each in queue.jobs),
        "The IDs of {} are higher, so slurmctld would give out earlier IDs again",
    ),
    "MaxArraySize": (
        lambda most, queue: sum(each.task >= most for each in queue.unfinished),
        "The array indexes of {} are higher, so scancel and scontrol could no longer reach them",
    ),
}
