"""Deletes what migrations have kept and the cluster does not use. After that only a backup leads back."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons.control_plane import health_error
from ..._cluster.data import retention
from ..._cluster.data.owned_objects import possible_dependents
from ..._cluster.delivery.registry import delivery_of
from ..._cluster.journal import JournalEntry, unfinished
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._engine.operation import Operation, Start, Step, no_approval
from ..._platforms.base.interface import Part
from ..._resources.objects import with_namespaces
from ..backup.keys import named_secrets
from .phase import OPERATION
from .planning import find_migration
from .unused_objects import unused


def clean_up(clients: Clients, description: Description, unconfirmed: Sequence[Finding] = ()) -> Operation:
    def steps(start: Start) -> list[Step]:
        plan = _plan(observe(clients, description), description, unfinished(clients, description))
        return [Step("clean-up", plan=plan, journaled=False)] if plan.changes or plan.findings else []

    # No entry of the allow list may abandon an unfinished operation here, so the plan has a blocker of its own.
    return Operation(
        OPERATION,
        clients,
        description,
        steps,
        ignores_unfinished=True,
        needs_approval=no_approval,
        unconfirmed=unconfirmed,
    )


def _plan(cluster: Cluster, description: Description, entry: JournalEntry | None) -> Plan:
    nearby = possible_dependents(cluster)
    kept = [obj for obj in nearby if dig(obj, "metadata", "labels", retention.KEPT) == description.name]
    if findings := tuple(_blockers(cluster, description, entry) if kept else ()):
        return Plan(findings=findings)
    persistent = cluster.persistent_state
    exec_target = persistent.database and persistent.database.exec_target
    serving = cluster.live.find("v1", "Pod", description.namespace, exec_target.pods) if exec_target else []
    going = unused(kept, nearby, serving, {*persistent.keys, *persistent.passwords, *_described(cluster)})
    staying = [obj for obj in kept if obj not in going]
    changes = (
        *(Change(Action.DELETE, Ref.of(obj), impact=Impact.DESTROYS_DATA, detail="is not in use") for obj in going),
        *(Change(Action.UPDATE, Ref.of(obj), impact=Impact.NONE, detail="is in use, and stays") for obj in staying),
    )
    calls = (partial(_delete_or_unlabel, cluster.clients, obj, obj in going) for obj in (*going, *staying))
    return Plan(changes, calls=tuple(calls))


def _blockers(cluster: Cluster, described: Description, entry: JournalEntry | None) -> Iterator[Finding]:
    """What stops a clean-up. Only a cluster that works, as it is described, shows what is in use."""
    path = "slipway_migrate_action"
    if entry:
        reason = f"The {entry.operation} that began at {entry.started} has not finished."
        yield blocker(Id.MIGRATION_UNFINISHED, path, reason, "Finish it, or roll it back, before the clean-up.")
    elif (plan := find_migration(cluster.clients, described, cluster.live)).phases or plan.later:
        reason = "The cluster has not reached its description."
        yield blocker(Id.MIGRATION_UNFINISHED, path, reason, "Migrate first, or describe the cluster as it runs.")
    elif why := health_error(cluster):
        reason = f"The old objects may still be needed, since {why}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Correct that first.")


def _described(cluster: Cluster) -> Iterator[Ref]:
    kube, description = cluster.clients.kube, cluster.description
    yield from named_secrets(description)
    for stage in (each for each in cluster.desired.stages if each.part is not Part.OPERATOR):
        yield from map(Ref.of, stage.objects)
        yield from (Ref("v1", "Secret", each.name, each.namespace) for each in stage.secrets)
        if release := stage.release and cluster.live.release(stage.release.name, stage.release.namespace):
            objects = kube.get_all(map(Ref.of, with_namespaces(kube, release.objects, release.namespace)))
            # An Application goes on listing what it may not prune.
            yield from (ref for ref, obj in objects.items() if obj and delivery_of(description).still_manages(obj))


def _delete_or_unlabel(clients: Clients, obj: Object, delete: bool) -> None:
    retention.reclaim_as_before(clients, obj)
    if delete:
        clients.kube.delete(Ref.of(obj))
    elif clients.kube.get(Ref.of(obj)):
        retention.unlabel(clients, obj)
