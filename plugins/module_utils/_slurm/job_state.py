"""The header of slurmctld's job_state, and the job ID with which a restored cluster goes on."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

# A string with its length, the protocol's version, the time of the save and the next job ID, in every release.
_MAGIC = b"\0\0\0\x11PROTOCOL_VERSION\0"
_HEADER = struct.Struct(f">{len(_MAGIC)}sHqI")
HEADER_BYTES = _HEADER.size
ID_OFFSET = HEADER_BYTES - 4

FIRST_JOB_ID, MAX_JOB_ID = 1, 67_043_328
# A slurmctld that crashed has not saved the IDs of its last five seconds.
SEEN_GAP = 5_000
UNSEEN_GAP = 1_000_000
_DAY = 86_400


@dataclass(frozen=True)
class Header:
    saved_at: int
    next_job_id: int

    @classmethod
    def decode(cls, data: bytes) -> Header | None:
        """The header, or None unless `data` is the start of a job_state."""
        if len(data) < HEADER_BYTES or not data.startswith(_MAGIC):
            return None
        return cls(*_HEADER.unpack_from(data)[2:])


@dataclass(frozen=True)
class KnownId:
    """The next job ID at some time after a backup. `same_state` says that it grew out of the backup's own state."""

    next_job_id: int
    same_state: bool


@dataclass(frozen=True)
class IdRange:
    """FirstJobId and MaxJobId. Slurm gives the IDs from `first` up to but without `limit`, and then starts over."""

    first: int = FIRST_JOB_ID
    limit: int = MAX_JOB_ID

    @property
    def size(self) -> int:
        return max(1, self.limit - self.first)

    def ahead(self, start: int, later: KnownId) -> int | None:
        """How many IDs lie between the two. None if `later` belongs to a count that began anew."""
        if later.next_job_id >= start:
            return later.next_job_id - start
        wrapped = (later.next_job_id - start) % self.size
        return wrapped if later.same_state and wrapped < self.size // 2 else None


@dataclass(frozen=True)
class NextId:
    """A chosen ID. `seen` says that the cluster's last ID was known, and `wrapped` that it passed MaxJobId."""

    id: int
    seen: bool
    wrapped: bool


def unseen_gap(busiest_day: int, seconds: float) -> int:
    """How many IDs to skip where those given in the last `seconds` are not known."""
    return max(UNSEEN_GAP, 2 * busiest_day * ceil(seconds / _DAY))


def next_id(start: int, last: KnownId | None, others: Iterable[KnownId], gap: int, ids: IdRange) -> NextId:
    """Chooses the next ID. `start` is the backup's, and `last` that of the replaced state, if it could be read."""
    start = max(start, ids.first)
    seen = bool(last and last.same_state and ids.ahead(start, last) is not None)
    used = max((ids.ahead(start, each) or 0 for each in (*others, *filter(None, [last]))), default=0)
    # A gap that went round a small range would end among the very IDs that it is to avoid.
    unwrapped = start + used + min(SEEN_GAP if seen else gap, ids.size // 4)
    return NextId(ids.first + (unwrapped - ids.first) % ids.size, seen, unwrapped >= ids.limit)
