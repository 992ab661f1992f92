"""slurmctld's queue, read and changed in bulk from its own container."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..._clients.pod_exec import PodExec
from ..._clients.slurm import Slurm, SlurmError
from .queued_jobs import QUEUE_FORMAT, QueueEntry, names_of, parse_queue

# Each command is the number of its words and then the words. One job's refusal does not stop the rest.
_EACH = """
while IFS= read -r -d '' count; do
  mapfile -d '' -n "$count" -t words
  "${words[@]}" </dev/null 2>&1 | tail -n 3 || true
  echo
done
"""
# slurmctld schedules a save after each request to requeue, whatever its outcome. MaxJobId cannot reach this ID.
_ASK_TO_SAVE = "scontrol requeue 67108863 >/dev/null 2>&1 || scontrol ping >&2"
_SHOW_EACH = 'for id; do scontrol --oneliner show job "$id" || true; done'
_NAMES_AT_ONCE = 200
_BYTES_AT_ONCE = 64 * 1024

Command = Sequence[str]


@dataclass(frozen=True)
class JobQueue:
    """The queue of the slurmctld in one container.

    The methods that change jobs return what Slurm said of those that it refused. Read the queue for the outcome.
    """

    shell: PodExec

    @property
    def slurm(self) -> Slurm:
        return Slurm.in_pod(self.shell)

    def jobs(self) -> list[QueueEntry]:
        squeue = ("squeue", "--all", "--array", "--states=all", "--noheader", f"--Format={QUEUE_FORMAT}")
        return self.slurm.read(parse_queue, "env", "SLURM_TIME_FORMAT=%s", *squeue)

    def ask_to_save(self) -> None:
        """Has slurmctld save its jobs within five seconds. By itself it may not for minutes, as after a scancel."""
        self.slurm.change("sh", "-c", _ASK_TO_SAVE, repeatable=True)

    def commit_delay(self) -> int | None:
        """slurmdbd's CommitDelay in seconds, or None if slurmdbd does not answer."""
        try:
            found = re.match(r"([0-9]+|Yes|No)", self.slurm.config("sacctmgr").get("commitdelay", ""))
        except SlurmError:
            return None
        return None if not found else int(found[1]) if found[1].isdigit() else int(found[1] == "Yes")

    def recurring(self, jobs: Iterable[QueueEntry]) -> set[int]:
        """The IDs of those that scrontab submitted, which nobody may hold."""
        ids = [str(job.id) for job in jobs]
        shown = "".join(self.slurm.read(str, "sh", "-c", _SHOW_EACH, "sh", *some) for some in _batches(ids))
        return {int(id) for id in re.findall(r"^JobId=([0-9]+) .* CronJob=Yes", shown, re.MULTILINE)}

    def hold(self, jobs: Iterable[QueueEntry]) -> str:
        """Holds and marks each job in one request, so that none is ever held without the mark."""
        return self._each(_updates(jobs, lambda job: ("Priority=0", f"AdminComment={job.comment_with_mark}")))

    def unmark(self, jobs: Iterable[QueueEntry]) -> str:
        return self._each(_updates(jobs, lambda job: (f"AdminComment={job.comment_without_mark}",)))

    def release(self, jobs: Iterable[QueueEntry]) -> str:
        return self._each(("scontrol", "release", ",".join(names)) for names in _batches(names_of(jobs)))

    def requeue(self, jobs: Iterable[QueueEntry]) -> str:
        """Requeues the jobs. One that was held while it ran stays held."""
        return self._each(("scontrol", "requeue", ",".join(names)) for names in _batches(names_of(jobs)))

    def cancel(self, jobs: Iterable[QueueEntry]) -> str:
        return self._each(("scancel", *names) for names in _batches(names_of(jobs)))

    def renew_records(self, jobs: Iterable[QueueEntry]) -> str:
        """Cancels and requeues held jobs, which is the only way to have slurmctld send their records anew."""
        commands: list[Command] = []
        for job in jobs:
            (name,) = job.names
            commands += [("scontrol", "update", f"JobId={name}", "Requeue=1"), ("scancel", name)]
            commands += [("scontrol", "requeue", name), ("scontrol", "uhold" if job.held_by_user else "hold", name)]
            commands.append(("scontrol", "update", f"JobId={name}", f"Requeue={int(job.requeue)}"))
        return self._each(commands)

    def free_nodes(self, reason: str) -> str:
        """Ends each COMPLETING, which would last until a slurmd answers. A node with another reason is left."""
        nodes = self.slurm.nodes().values()
        stuck = [it.name for it in nodes if it.reason == reason or ("COMPLETING" in it.states and not it.reason)]
        return self._each(
            ("scontrol", "update", f"NodeName={','.join(names)}", *words)
            for names in _batches(stuck)
            for words in (("State=DOWN", f"Reason={reason}"), ("State=RESUME",))
        )

    def _each(self, commands: Iterable[Command]) -> str:
        given = "".join(f"{word}\0" for command in commands for word in (len(command), *command)).encode()
        said = self.shell.text(_EACH, stdin=given) if given else ""
        return "".join(f"{line}\n" for line in said.split("\n") if line)


def _updates(jobs: Iterable[QueueEntry], settings: Callable[[QueueEntry], tuple[str, ...]]) -> Iterator[Command]:
    alike: dict[tuple[str, ...], list[QueueEntry]] = {}
    for job in jobs:
        alike.setdefault(settings(job), []).append(job)
    for words, some in alike.items():
        for names in _batches(names_of(some)):
            yield ("scontrol", "update", f"JobId={','.join(names)}", *words)


def _batches(names: Iterable[str]) -> list[list[str]]:
    """The names, in batches that fit in one argument."""
    batches: list[list[str]] = []
    for name in names:
        if not batches or len(batches[-1]) >= _NAMES_AT_ONCE or sum(map(len, batches[-1])) > _BYTES_AT_ONCE:
            batches.append([])
        batches[-1].append(name)
    return batches
