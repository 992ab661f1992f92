"""The records that slurmctld holds while slurmdbd is stopped. Past MaxDBDMsgs it would discard them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..._clients.slurm import SlurmError
from ..._model.findings import Finding, hazard, warning
from ..._model.quantity import MI
from ..cluster.describe import accept
from ..cluster.polling import until
from ..cluster.survey import Survey

_LOOK_SECONDS = 15
# The rest is for the comparison, the switch and slurmdbd's start.
_SHARE = 0.7
# A full queue is purged of its steps' records, so a count far below the limit does not show that it was never reached.
_LEFT_BY_A_PURGE = 0.1


def review_queue(seen: Survey) -> Iterator[Finding]:
    unsent, most = seen.slurm.unsent_records(), seen.slurm.most_unsent_records()
    if unsent > most * _SHARE:
        reason = f"slurmctld holds {unsent} messages for slurmdbd, and discards those beyond {most}."
        fix = "Raise MaxDBDMsgs in slipway_slurm_conf with create, or move when fewer jobs start."
        yield hazard("accounting-queue-full", "slipway_slurm_conf", reason, fix)


def review_loss(seen: Survey, *, unwatched: bool) -> Iterator[Finding]:
    """Just before slurmdbd starts. `unwatched` says that it has stood still between two runs."""
    with suppress(SlurmError):  # A slurmctld that is down makes no records.
        unsent, most = seen.slurm.unsent_records(), seen.slurm.most_unsent_records()
        if unsent > most * (_LEFT_BY_A_PURGE if unwatched else _SHARE):
            reason = f"slurmctld holds {unsent} messages for slurmdbd. If they reached {most}, it has discarded some."
            fix = "Search its log for 'purge' and 'agent queue is full', and run 'sacctmgr show runawayjobs'."
            yield warning("records-may-be-lost", "slipway_slurm_conf", reason, fix)


def watcher(seen: Survey) -> Callable[[int], None]:
    """Reports a copy's progress, and ends it before records would be lost."""
    looked = time.monotonic()

    def watch(copied: int) -> None:
        nonlocal looked
        if time.monotonic() - looked > _LOOK_SECONDS:
            seen.tools.progress(f"Copied {copied // MI} MiB of records")
            with suppress(SlurmError):  # A slurmctld that is down makes no records.
                accept(seen.description, review_queue(seen))
            looked = time.monotonic()

    return watch


def await_delivery(seen: Survey) -> None:
    def lacks() -> str | None:
        try:
            unsent = seen.slurm.unsent_records()
        except SlurmError as error:
            return error.why
        return f"slurmctld still holds {unsent} messages" if unsent else None

    until(seen.tools, seen.description, "the records made during the move", lacks)
