"""Deletes what migrations have kept and the cluster does not use. That ends every way back but a backup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.daemons.control_plane import health_error
from ..._cluster.data import retention
from ..._cluster.data.owned_objects import around
from ..._cluster.delivery.takeover import TRACKING_ID
from ..._cluster.description import accept
from ..._cluster.journal import unfinished
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, blockers
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._engine.run import cluster_lease
from ..._engine.unported import settled
from ..._platforms.base.interface import Part
from ..._resources.objects import placed
from ..backup.keys import named_secrets
from .route import find_route
from .unused_objects import unused


def clean_up(clients: Clients, description: Description, refusals: Iterable[Finding] = ()) -> Plan:
    first = _plan(clients, description)
    first = settled(description, Plan.of([Plan(findings=tuple(refusals) if first.changes else ()), first]))
    if clients.check_mode or not first.changes:
        return first
    if blockers(first.findings):
        return Plan(findings=first.findings)
    with cluster_lease(clients, description):
        plan = _plan(clients, description)
        accept(description, plan.findings)
        plan.apply()
    return plan


def _plan(clients: Clients, description: Description) -> Plan:
    cluster = observe(clients, description)
    nearby = around(cluster)
    kept = [obj for obj in nearby if dig(obj, "metadata", "labels", retention.KEPT) == description.name]
    if findings := tuple(_obstacles(cluster, description) if kept else ()):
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
    return Plan(changes, calls=tuple(partial(_let_go, clients, obj, obj in going) for obj in (*going, *staying)))


def _obstacles(cluster: Cluster, described: Description) -> Iterator[Finding]:
    """Only a cluster that works, as it is described, shows what is in use."""
    path = "slipway_migrate_action"
    if entry := unfinished(cluster.clients, described):
        reason = f"The {entry.operation} that began at {entry.started} has not finished."
        yield blocker(Id.MIGRATION_UNFINISHED, path, reason, "Finish it, or take it back, before the clean-up.")
    elif (route := find_route(cluster.clients, described, cluster.live)).steps or route.later:
        reason = "The cluster has not reached its description."
        yield blocker(Id.MIGRATION_UNFINISHED, path, reason, "Migrate first, or describe the cluster as it runs.")
    elif why := health_error(cluster):
        reason = f"The old objects may still be needed, since {why}."
        yield blocker(Id.SLURM_SILENT, "slipway_name", reason, "Mend that first.")


def _described(cluster: Cluster) -> Iterator[Ref]:
    description = cluster.description
    yield from named_secrets(description)
    for stage in (each for each in cluster.desired.stages if each.part is not Part.OPERATOR):
        yield from map(Ref.of, stage.objects)
        yield from (Ref("v1", "Secret", each.name, each.namespace) for each in stage.secrets)
        record = stage.release and cluster.live.release(stage.release.name, stage.release.namespace)
        if record:
            objects = cluster.clients.kube.get_all(
                map(Ref.of, placed(cluster.clients.kube, record.objects, record.namespace))
            )
            # An Application goes on listing what it may not prune.
            yield from (ref for ref, obj in objects.items() if obj and _tracked(description, obj))


def _tracked(description: Description, obj: Object) -> bool:
    return description.delivery != "argocd" or bool(dig(obj, "metadata", "annotations", TRACKING_ID))


def _let_go(clients: Clients, obj: Object, delete: bool) -> None:
    retention.reclaim_as_before(clients, obj)
    if delete:
        clients.kube.delete(Ref.of(obj))
    elif clients.kube.get(Ref.of(obj)):
        retention.unlabel(clients, obj)
