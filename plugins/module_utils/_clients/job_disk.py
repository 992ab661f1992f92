"""An AWX job runs in a container whose disk is thrown away when the job ends."""

import os
from pathlib import Path

from .._core.findings import Finding, Id, blocker

IN_JOB = "AWX_PRIVATE_DATA_DIR"
KEPT = "SLIPWAY_KEPT_FOLDERS"


def is_thrown_away(path: str | Path) -> bool:
    """Whether the path ends with the job. A volume looks like scratch space, so whoever mounts one names it."""
    if not os.environ.get(IN_JOB):
        return False
    place = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 Path's raises for an unknown ~user.
    named = [Path(each) for each in os.environ.get(KEPT, "").split(os.pathsep)]
    return not any(each.is_absolute() and each.is_dir() and place.is_relative_to(each.resolve()) for each in named)


def thrown_away(setting: str, path: str | Path, otherwise: str) -> Finding:
    reason = f"{path} is on this job's own disk, which is thrown away when the job ends."
    fix = f"Use a folder on a volume that is mounted in the job and named in its variable {KEPT}. {otherwise}"
    return blocker(Id.THROW_AWAY_DISK, setting, reason, fix)
