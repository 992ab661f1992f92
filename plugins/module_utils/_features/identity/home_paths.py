"""Which home directories a cluster should have."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..._core.findings import Finding, Id, warning
from ..._core.users import User, shown
from ..._core.wording import listed
from ..._platforms.base.access import Access
from .faults import is_reserved

PATH = "slipway_storage.home"


@dataclass(frozen=True, slots=True)
class HomeDirectory:
    """A home to make. `path` is relative to the home volume, and has no empty, `.` or `..` part."""

    path: str
    uid: int
    gid: int


def wanted(users: Iterable[User], access: Access, volume: str) -> tuple[list[HomeDirectory], list[Finding]]:
    """The homes that are safe to make, and why the others are not."""
    paths = {user: access.home_of(user).rstrip("/") for user in users if not is_reserved(user.uid)}
    owners = Counter(paths.values())
    homes, outside, shared = [], [], []
    for user, path in paths.items():
        parts = path.removeprefix(f"{volume}/").split("/")
        parents = (f"{volume}/{'/'.join(parts[:depth])}" for depth in range(1, len(parts)))
        if not path.startswith(f"{volume}/") or {"", ".", ".."} & set(parts) or re.search(r"[\x00-\x1f\x7f]", path):
            outside.append(f"{shown(user.name)} ({shown(path)})")
        elif owners[path] > 1 or any(parent in owners for parent in parents):
            shared.append(f"{shown(user.name)} ({shown(path)})")
        else:
            homes.append(HomeDirectory("/".join(parts), user.uid, user.gid))
    fix = f"Correct them in the directory, or set slipway_identity.home to {volume}/%u."
    problems = (
        (Id.HOME_OUTSIDE_VOLUME, f"are not plain paths below {volume}", outside),
        (Id.HOME_SHARED, "are another user's too, or inside another user's", shared),
    )
    return homes, [
        warning(id, PATH, f"These homes {what}, and are not made: {listed(names)}.", fix)
        for id, what, names in problems
        if names
    ]
