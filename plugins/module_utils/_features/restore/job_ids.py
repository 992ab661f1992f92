"""Chooses the job ID with which a restored cluster goes on, past all that were given since its backup."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ..._core.findings import Failure, Finding, Id, note, warning
from ..._slurm.job_state import FIRST_JOB_ID, MAX_JOB_ID, Header, IdRange, KnownId, NextId, next_id, unseen_gap
from ..backup.archive import Archive, list_backups, manifests
from ..backup.format import backup_name
from .private_config import setting

# An empty file in a backup's folder. Without it, two restores into empty namespaces would choose the same ID.
_NOTED = re.compile(r"([0-9]{8}T[0-9]{6}Z)-job-id\.([0-9]{1,10})")
_PATH = "slipway_slurm_conf.FirstJobId"


def choose(archive: Archive, header: Header, saved: str, busiest_day: int, conf: str, now: datetime) -> NextId:
    """The next job ID, which it also notes in the store. `saved` names the backup of what the restore replaced."""
    store, own = archive.store, archive.manifest
    later = manifests(store, [name for name in list_backups(store)[0] if name > own.name or name == saved])
    seen = {each.name: KnownId(each.next_job_id, each.origin == own.origin) for each in later if each.next_job_id}
    noted = (_NOTED.fullmatch(file) for files in store.files().values() for file in files)
    restores = [KnownId(int(each[2]), False) for each in noted if each and each[1] >= own.name.partition("-")[0]]
    ids = IdRange(_number(conf, "FirstJobId", FIRST_JOB_ID), _number(conf, "MaxJobId", MAX_JOB_ID))
    gap = unseen_gap(busiest_day, now.timestamp() - header.saved_at)
    chosen = next_id(header.next_job_id, seen.get(saved), [*seen.values(), *restores], gap, ids)
    with suppress(Failure), store.writing(own.name, backup_name(now, f"job-id.{chosen.id}")):
        pass  # A restore may have no right to write there.
    return chosen


def review(chosen: NextId) -> Iterator[Finding]:
    if not chosen.seen:
        reason = f"The IDs given since the backup cannot be seen from here, so job IDs go on from {chosen.id}."
        yield note(Id.JOB_IDS_SKIPPED, _PATH, reason, "If the lost cluster got further than that, set this above it.")
    if chosen.wrapped:
        reason = f"Job IDs have passed MaxJobId, so they start over, at {chosen.id}. Old jobs had these IDs."
        yield warning(Id.JOB_IDS_WRAPPED, "slipway_slurm_conf.MaxJobId", reason, "Use 'sacct --duplicates' for those.")


def _number(conf: str, key: str, default: int) -> int:
    value = setting(conf, key)
    return int(value) if value.isdecimal() else default
