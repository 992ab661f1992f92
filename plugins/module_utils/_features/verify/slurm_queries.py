"""The state of a whole Slurm cluster, in a number of commands that does not depend on its size."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from functools import partial

from ..._clients.slurm import Slurm, SlurmError
from ..._core.version import Version
from . import probes, slurm_state
from .slurm_state import PartitionState, QueueEntry


def partitions(slurm: Slurm) -> dict[str, PartitionState]:
    return slurm.read(slurm_state.parse_partitions, "scontrol", "--all", "--oneliner", "show", "partitions")


def queue(slurm: Slurm, version: Version | None) -> list[QueueEntry]:
    read = partial(slurm.read, slurm_state.parse_queue, "squeue", "--all", "--noheader")
    if version and version >= (26, 5):
        with suppress(SlurmError):  # A column that this squeue refuses should not cost the whole queue.
            return read(f"--Format={slurm_state.QUEUE_FORMAT_26_05}")
    return read(f"--Format={slurm_state.QUEUE_FORMAT}")


def topology(slurm: Slurm) -> dict[str, frozenset[str]]:
    return slurm.read(slurm_state.parse_blocks, "scontrol", "show", "topology")


def local_time(slurm: Slurm) -> datetime:
    """The time as Slurm's commands would print it: slurmctld's pod may be in another zone than this machine."""
    return slurm.read(lambda text: datetime.fromisoformat(text.strip()), "date", "+%Y-%m-%dT%H:%M:%S")


def probe_job(slurm: Slurm, job: str) -> probes.ProbeJob:
    options = ("--all", "--states=all", "--noheader", f"--jobs={job}", f"--Format={probes.STATUS_FORMAT}")
    return slurm.read(probes.parse_job, "squeue", *options)
