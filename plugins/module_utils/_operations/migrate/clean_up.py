"""Deletes what migrations have kept and the cluster does not use. That ends every way back but a backup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker, blockers
from ..._model.migrate.leftovers import unused
from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.tree import dig
from ..._platforms.interface import Part
from ..backup.keys import named_secrets
from ..cluster.argocd import Delivered
from ..cluster.converge import settled
from ..cluster.describe import accept
from ..cluster.journal import cluster_lease, unfinished
from ..cluster.survey import Survey, survey
from ..cluster.takeover import TRACKING_ID
from ..cluster.tools import Tools
from ..daytwo.belongings import around
from ..resources import placed
from ..upgrade.gates import silence
from . import keeping
from .route import find_route


def clean_up(tools: Tools, description: Description, refusals: Iterable[Finding] = ()) -> Plan:
    first = _plan(tools, description)
    first = settled(description, Plan.of([Plan(findings=tuple(refusals) if first.changes else ()), first]))
    if tools.check_mode or not first.changes:
        return first
    if blockers(first.findings):
        return Plan(findings=first.findings)
    with cluster_lease(tools, description):
        plan = _plan(tools, description)
        accept(description, plan.findings)
        plan.apply()
    return plan


def _plan(tools: Tools, description: Description) -> Plan:
    seen = survey(tools, description, Delivered(tools.kube, description))
    nearby = around(seen)
    kept = [obj for obj in nearby if dig(obj, "metadata", "labels", keeping.KEPT) == description.name]
    if findings := tuple(_obstacles(seen, description) if kept else ()):
        return Plan(findings=findings)
    holdings = seen.platform.holdings(seen.description, seen.live)
    door = holdings.database and holdings.database.door
    serving = seen.live.find("v1", "Pod", description.namespace, door.pods) if door else []
    going = unused(kept, nearby, serving, {*holdings.keys, *holdings.passwords, *_described(seen)})
    staying = [obj for obj in kept if obj not in going]
    changes = (
        *(Change(Action.DELETE, Ref.of(obj), impact=Impact.DESTROYS_DATA, detail="is not in use") for obj in going),
        *(Change(Action.UPDATE, Ref.of(obj), impact=Impact.NONE, detail="is in use, and stays") for obj in staying),
    )
    return Plan(changes, steps=tuple(partial(_let_go, tools, obj, obj in going) for obj in (*going, *staying)))


def _obstacles(seen: Survey, described: Description) -> Iterator[Finding]:
    """Only a cluster that works, as it is described, shows what is in use."""
    path = "slipway_migrate_action"
    if entry := unfinished(seen.tools, described):
        reason = f"The {entry.operation} that began at {entry.started} has not finished."
        yield blocker("migration-unfinished", path, reason, "Finish it, or take it back, before the clean-up.")
    elif (route := find_route(seen.tools, described, seen.live)).steps or route.later:
        reason = "The cluster has not reached its description."
        yield blocker("migration-unfinished", path, reason, "Migrate first, or describe the cluster as it runs.")
    elif why := silence(seen):
        reason = f"The old objects may still be needed, since {why}."
        yield blocker("slurm-silent", "slipway_name", reason, "Mend that first.")


def _described(seen: Survey) -> Iterator[Ref]:
    description = seen.description
    yield from named_secrets(description)
    for stage in (each for each in seen.desired.stages if each.part is not Part.OPERATOR):
        yield from map(Ref.of, stage.objects)
        yield from (Ref("v1", "Secret", each.name, each.namespace) for each in stage.secrets)
        record = stage.release and seen.live.release(stage.release.name, stage.release.namespace)
        if record:
            objects = seen.tools.kube.get_all(map(Ref.of, placed(seen.tools.kube, record.objects, record.namespace)))
            # An Application goes on listing what it may not prune.
            yield from (ref for ref, obj in objects.items() if obj and _tracked(description, obj))


def _tracked(description: Description, obj: Object) -> bool:
    return description.delivery != "argocd" or bool(dig(obj, "metadata", "annotations", TRACKING_ID))


def _let_go(tools: Tools, obj: Object, delete: bool) -> None:
    keeping.reclaim_as_before(tools, obj)
    if delete:
        tools.kube.delete(Ref.of(obj))
    elif tools.kube.get(Ref.of(obj)):
        keeping.unlabel(tools, obj)
