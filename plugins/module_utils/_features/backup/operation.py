"""The backup operation: one backup, and then retention."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, cluster_missing, observe
from ..._cluster.daemons import control_plane
from ..._cluster.journal import JournalEntry, unfinished
from ..._cluster.preflight import permissions
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, note
from ..._core.objects import Ref
from ..._core.plan import Action, Plan
from ..._engine.operation import Operation, Start, Step, no_approval
from ..._engine.run import Run
from ..._platforms.base.platform import Capability
from ..._platforms.registry import require_capability
from . import archive
from .destination import store_of
from .format import backup_name
from .gaps import lost_keys
from .writing import backup_change, backup_permissions, review_backup_and_gaps, write_backup

BACKUP = "backup"


def backup(clients: Clients, description: Description) -> Operation:
    """The operation. Its step BACKUP returns the module's return values."""
    require_capability(description.platform, Capability.BACKUP)
    cluster = observe(clients, description)
    refused = permissions.missing_permissions(clients.kube, permissions.within(cluster, backup_permissions(cluster)))
    checked = (*review_backup_and_gaps(cluster), *refused)

    def steps(start: Start) -> Iterator[Step]:
        yield Step.checks((*checked, *review_readiness(cluster, unfinished(clients, description))))
        plan = Plan((backup_change(cluster, backup_name(clients.clock.now(), BACKUP)),))
        yield Step(BACKUP, partial(_back_up, cluster), plan, replans=True, journaled=False)

    return Operation(BACKUP, clients, description, steps, ignores_unfinished=True, needs_approval=no_approval)


def review_readiness(cluster: Cluster, entry: JournalEntry | None) -> Iterator[Finding]:
    """Why the cluster's data cannot be backed up now, or not all of it."""
    if entry and entry.operation == "restore":
        reason = "A restore has not finished, so the cluster's data may be half replaced."
        yield blocker(Id.OPERATION_UNFINISHED, "slipway_name", reason, "Run the restore playbook again first.")
    elif entry and (pod := control_plane.starting_slurmdbd(cluster)):
        reason = f"{control_plane.converting(pod)} A dump of that could not be restored."
        yield blocker(Id.DATABASE_CONVERTING, str(Ref.of(pod)), reason, "Run again once slurmdbd answers.")
    elif not cluster.installed:
        yield cluster_missing(cluster.description)
    elif cluster.installed.backend == "slurmdbd":
        reason = "The accounting records are with a remote slurmdbd, and are not in this backup."
        yield note(Id.ACCOUNTING_ELSEWHERE, "slipway_database.backend", reason, "Back them up where that runs.")


def _back_up(cluster: Cluster, run: Run) -> dict[str, Any]:
    manifest, store = write_backup(cluster, BACKUP), store_of(cluster.description)
    run.changed([backup_change(cluster, manifest.name)])
    # An older backup may have the only copy of a lost key, or be what an unfinished operation would roll back to.
    needed = lost_keys(cluster) or unfinished(cluster.clients, cluster.description)
    keep = None if needed else cluster.description.backup.keep
    removed = archive.prune(store, manifest, keep, cluster.clients.clock.now())
    run.changed(backup_change(cluster, name, Action.DELETE) for name in removed)
    return {"backup": manifest.name, "location": f"{store}/{manifest.name}", "size": manifest.size}
