"""Waits until what a running slurmctld knows is in its state files, and in the database."""

from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Id, blocker
from ..._core.wording import counted
from ..context import Cluster
from ..waiting import until
from .job_queue import JobQueue
from .job_records import JobRecords
from .volumes import StateFolder

# slurmctld delays a save only within five seconds of the last one, and looks once a second.
_SAVE_DELAY_SECONDS = 6


def await_all_saved(cluster: Cluster, state: StateFolder, began: int) -> None:
    """Waits until the files have each change to a job, node or reservation made by the second `began`."""
    may_wait = state.last_write() >= began - _SAVE_DELAY_SECONDS
    saved_at = await_save(cluster, state, began)
    if may_wait:  # The rest is written after the jobs, so only the next save shows that it is there.
        await_save(cluster, state, saved_at)


def await_save(cluster: Cluster, state: StateFolder, after: int) -> int:
    """Waits for a save later than the second `after`, by the clock of slurmctld's pod, and returns its time."""
    queue, saved_at = JobQueue(state.shell), after

    def pending() -> str | None:
        nonlocal saved_at
        header = state.header()
        if header and header.saved_at > after:
            saved_at = header.saved_at
            return None
        try:
            # A save within that second would not count, and would delay the next one by five.
            if state.clock() > after:
                queue.ask_to_save()
        except SlurmError as error:
            return f"slurmctld gives no answer: {error.why}"
        return f"slurmctld has not saved its jobs in {state.folder}"

    until(cluster.clients, cluster.description, "slurmctld's state", pending)
    return saved_at


def await_records(cluster: Cluster, queue: JobQueue, records: JobRecords) -> None:
    """Waits until a dump would have each record that slurmctld has made so far."""
    delay: int | None = None

    def unsent() -> str | None:
        nonlocal delay
        count, delay = queue.slurm.unsent_records(), queue.commit_delay()
        if count and delay is None:
            reason = f"slurmctld holds {counted(count, 'message')} for slurmdbd, which does not answer."
            fix = "Bring slurmdbd back, and run again. Until then those records are only in slurmctld's memory."
            raise Failure(blocker(Id.RECORDS_UNSENT, f"Slurm in {cluster.description.namespace}", reason, fix))
        return f"slurmctld still holds {counted(count, 'message')} for slurmdbd" if count else None

    until(cluster.clients, cluster.description, "the accounting records", unsent)
    if delay != 0:
        _await_commit(cluster, records)


def _await_commit(cluster: Cluster, records: JobRecords) -> None:
    """Waits for the commit. With CommitDelay, slurmdbd acknowledges a message before that."""
    written = records.counts(uncommitted=True)

    def pending() -> str | None:
        nonlocal written
        if all(done >= due for done, due in zip(records.counts(uncommitted=False), written, strict=True)):
            return None
        written = list(map(min, written, records.counts(uncommitted=True)))
        return "slurmdbd has not committed its last records"

    until(cluster.clients, cluster.description, "the accounting records", pending)
