"""The name of a new backup, and the backup that a name means. Clusters of one name may share a store."""

import random
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from ..._core.clock import Clock
from ..._core.findings import Failure, Id, blocker
from .archive import list_backups, manifests
from .format import BEFORE_RESTORE, backup_name
from .store import Store

LATEST = "latest"
_NAMES_SHOWN = 5


@contextmanager
def reserved(store: Store, reason: str, clock: Clock) -> Iterator[str]:
    """Reserves a new name. Each run marks its folder and then looks, so of two at least one sees the other."""
    mark = f"writer.{secrets.token_hex(8)}"
    while True:
        if (name := backup_name(clock.now(), reason)) not in store.files():
            with store.writing(name, mark):
                pass
            if store.files().get(name, set()) <= {mark}:
                break
            store.delete(name, mark)
        clock.sleep(random.uniform(0.1, 1))
    yield name
    store.delete(name, mark)


def find(store: Store, wanted: str, origin: str = "") -> str:
    """The name of the backup that is `wanted`. `origin` is that of the running cluster's state.

    `latest` never selects what a restore saved, or a second restore would undo the first.
    """
    names = list_backups(store)[0]
    if wanted == LATEST and (taken := [name for name in names if not name.endswith(f"Z-{BEFORE_RESTORE}")]):
        _check_one_cluster(store, taken, origin)
        return taken[-1]
    if wanted in names:
        return wanted
    reason = f"{store} has no finished backup called '{wanted}'." if wanted else "No backup is named."
    newest = ", ".join(reversed(names[-_NAMES_SHOWN:]))
    fix = f"Name one, or '{LATEST}'. The newest are: {newest}." if names else "Check slipway_backup and slipway_name."
    raise Failure(blocker(Id.BACKUP_NOT_FOUND, "slipway_restore_from", reason, fix))


def _check_one_cluster(store: Store, names: Sequence[str], origin: str) -> None:
    """Raises if the backups of several clusters alternate. Those of clusters that replaced one another do not."""
    found = manifests(store, names)
    owners = [each for each, _ in groupby(filter(None, [*(manifest.origin for manifest in found), origin]))]
    if len(owners) > len(set(owners)):
        last = {manifest.origin: manifest.name for manifest in found}
        newest = [f"{name} (this cluster's)" if each == origin else name for each, name in last.items()]
        reason = f"{store} has the backups of several clusters of this name, so '{LATEST}' could be another's."
        fix = f"Name one, and give each cluster its own folder or prefix. The newest of each: {', '.join(newest)}."
        raise Failure(blocker(Id.BACKUP_AMBIGUOUS, "slipway_restore_from", reason, fix))
