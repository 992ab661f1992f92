"""What planning and running an upgrade share: its stages, and the plan of each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..._cluster.context import Cluster, observe
from ..._cluster.planning.stages import plan_stages
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import merge
from ..._kubernetes.readiness import Target
from ..._platforms.base.interface import Part, Stage, Workers
from ..._platforms.base.upgrade import UpgradeStrategy
from ..._platforms.base.upgrade_stages import Origin

BACKUP, ORIGIN, HOLD, VERIFY = "backup", "versions", "hold", "verify"


def operator_stages(cluster: Cluster, origin: Origin) -> dict[str, Stage]:
    """By name, if the operator moves. Otherwise its settings are applied with the last leg."""
    stages = [each for each in cluster.desired.stages if each.part is Part.OPERATOR and origin.operator]
    with_operator = cluster.description.operator.manage
    return {"operator" if with_operator and each is stages[-1] else "crds": each for each in stages}


def with_overrides(cluster: Cluster, overrides: Object) -> Cluster:
    """A fresh look, for the description with a leg's overrides."""
    description = replace(cluster.description, overrides=merge(cluster.description.overrides, overrides))
    return observe(cluster.clients, description)


def plan_own(cluster: Cluster, strategy: UpgradeStrategy, shared: Plan) -> Plan:
    """The cluster's own stages, after the operator's changes in `shared`. The roll, not these, waits for workers."""

    def early(target: Target) -> Target:
        return replace(target, test=strategy.while_rolling.get(target.kind, target.test))

    stages = [
        replace(stage, waits=[early(each) for each in stage.waits if each.kind != "NodeSet"])
        for stage in cluster.desired.stages
        if stage.part is not Part.OPERATOR
    ]
    return plan_stages(cluster, stages, shared.changes)


def unrolled(strategy: UpgradeStrategy, changes: Iterable[Change]) -> tuple[Change, ...]:
    """A held NodeSet's change replaces no pod."""
    return tuple(
        replace(each, impact=Impact.NONE, detail="its pods stay until the roll")
        if strategy.hold and each.impact is Impact.ROLLS_NODES
        else each
        for each in changes
    )


def hold_change(group: Workers) -> Change:
    return Change(Action.UPDATE, group.ref, impact=Impact.NONE, detail="keeps the new operator from rolling it")


def roll_change(group: Workers, nodes: int) -> Change:
    return Change(Action.UPDATE, group.ref, impact=Impact.ROLLS_NODES, detail=f"rolls {nodes} nodes, each once idle")


def is_roll(change: Change) -> bool:
    return change.impact is Impact.ROLLS_NODES and change.after is None


def backup_change(cluster: Cluster, name: str) -> Change:
    return Change(Action.CREATE, Ref("slipway", "Backup", name, cluster.description.namespace), impact=Impact.NONE)


def in_stage(name: str, changes: Iterable[Change]) -> tuple[Change, ...]:
    return tuple(replace(each, detail=": ".join(filter(None, (name, each.detail)))) for each in changes)
