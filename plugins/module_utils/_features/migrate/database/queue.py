"""The records that slurmctld holds while slurmdbd is stopped.

Past MaxDBDMsgs it discards them, and a killed run leaves slurmdbd stopped, so a move lifts that limit first.
Slurm's other choice, `max_dbd_msg_action=exit`, ends slurmctld without saving its newest jobs.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...._clients.slurm import SlurmError
from ...._cluster.context import Cluster
from ...._cluster.waiting import Poll, until
from ...._config.description.cluster import Description
from ...._core.findings import Finding, Id, blocker, hazard, warning
from ...._core.quantity import MI, amount
from ...._core.tree import leaves

_LIMIT, _NO_LIMIT = "MaxDBDMsgs", 1_000_000_000
_POLL_SECONDS = 15
# The size of the buffer that slurmctld makes for each message.
_MESSAGE_BYTES = 16 * 1024
_ASSUMED_MEMORY = "4Gi"
_NEARLY_FULL = 0.7
# A full queue is purged of its steps' records, so a count far below the limit does not show that it was never reached.
_LEFT_BY_A_PURGE = 0.1


def unlimited(description: Description) -> Description:
    """The description with a limit that slurmctld cannot reach."""
    others = {key: value for key, value in description.slurm_conf.items() if key.lower() != _LIMIT.lower()}
    return replace(description, slurm_conf={**others, _LIMIT: str(_NO_LIMIT)})


def review_lifting(lifted: Cluster) -> Iterator[Finding]:
    """A blocker if the overrides decide the limit. `lifted` has an `unlimited` description."""
    if not any(str(_NO_LIMIT) in str(value) for _, value in leaves(lifted.desired.files["values.yaml"])):
        reason = f"The overrides decide {_LIMIT}, so the move cannot keep slurmctld from discarding records."
        fix = "Move it to slipway_slurm_conf with create."
        yield blocker(Id.ACCOUNTING_LIMIT_FIXED, "slipway_overrides", reason, fix)


def review_queue(cluster: Cluster) -> Iterator[Finding]:
    unsent = cluster.slurm.unsent_records()
    memory = cluster.description.control_plane.controller.memory or _ASSUMED_MEMORY
    if unsent * _MESSAGE_BYTES > amount(memory) / 2:
        reason = f"slurmctld holds {unsent} messages for slurmdbd, which may take over half of {memory} of memory."
        fix = "Raise slipway_control_plane.controller.memory with create, or move when fewer jobs start."
        yield hazard(Id.ACCOUNTING_QUEUE_FULL, "slipway_control_plane.controller", reason, fix)


def _review_limit(cluster: Cluster) -> Iterator[Finding]:
    """A hazard if slurmctld will soon discard records. That needs a move that was begun without lifting the limit."""
    if (unsent := cluster.slurm.unsent_records()) > (most := cluster.slurm.most_unsent_records()) * _NEARLY_FULL:
        reason = f"slurmctld holds {unsent} messages for slurmdbd, and discards them from {most} on."
        yield hazard(Id.ACCOUNTING_QUEUE_FULL, "slipway_slurm_conf", reason, "Run again, which lifts that limit.")


def review_loss(cluster: Cluster, *, unwatched: bool) -> Iterator[Finding]:
    """A warning if slurmctld may have discarded records. `unwatched` says that slurmdbd stood still between runs."""
    with suppress(SlurmError):  # A slurmctld that is down makes no records.
        unsent, most = cluster.slurm.unsent_records(), cluster.slurm.most_unsent_records()
        if unsent > most * (_LEFT_BY_A_PURGE if unwatched else _NEARLY_FULL):
            reason = f"slurmctld holds {unsent} messages for slurmdbd. If they reached {most}, it has discarded some."
            fix = "Search its log for 'purge' and 'agent queue is full', and run 'sacctmgr show runawayjobs'."
            yield warning(Id.RECORDS_MAY_BE_LOST, "slipway_slurm_conf", reason, fix)


def watcher(cluster: Cluster, require: Callable[[Iterable[Finding]], object]) -> Callable[[int], None]:
    """A callback that reports a copy's progress, and ends it before slurmctld has to discard waiting records."""
    poll = Poll(cluster.clients, timeout=_POLL_SECONDS)

    def watch(copied: int) -> None:
        if poll.expired:
            cluster.clients.progress(f"Copied {copied // MI} MiB of records")
            with suppress(SlurmError):  # A slurmctld that is down makes no records.
                require([*review_queue(cluster), *_review_limit(cluster)])
            poll.restart()

    return watch


def await_limit(cluster: Cluster) -> None:
    """Waits until slurmctld runs with the limit lifted, or with it back, as the description has it."""
    lifted = unlimited(cluster.description) == cluster.description

    def pending() -> str | None:
        most = cluster.slurm.most_unsent_records()
        return None if (most == _NO_LIMIT) == lifted else f"slurmctld still has {_LIMIT}={most}"

    _await(cluster, "slurmctld's limit on waiting records", pending)


def await_delivery(cluster: Cluster) -> None:
    def pending() -> str | None:
        unsent = cluster.slurm.unsent_records()
        return f"slurmctld still holds {unsent} messages" if unsent else None

    _await(cluster, "the records made during the move", pending)


def _await(cluster: Cluster, what: str, pending: Callable[[], str | None]) -> None:
    def answer() -> str | None:
        try:
            return pending()
        except SlurmError as error:
            return error.why

    until(cluster.clients, cluster.description, what, answer)
