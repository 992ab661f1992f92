"""What planning and running an upgrade share: its stages, and the plan of each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.readiness import Target
from ..._model.tree import merge
from ..._model.upgrade.route import Origin
from ..._platforms.course import Course
from ..._platforms.interface import Part, Stage, Workers
from ..cluster.argocd import Delivered
from ..cluster.stages import plan_stages
from ..cluster.survey import Survey, survey

BACKUP, ORIGIN, HOLD, VERIFY = "backup", "versions", "hold", "verify"


def operator_stages(seen: Survey, origin: Origin) -> dict[str, Stage]:
    """By name, if the operator moves. Otherwise its settings are applied with the last leg."""
    stages = [each for each in seen.desired.stages if each.part is Part.OPERATOR and origin.operator]
    with_operator = seen.description.operator.manage
    return {"operator" if with_operator and each is stages[-1] else "crds": each for each in stages}


def with_overrides(seen: Survey, overrides: Object) -> Survey:
    """A fresh look, for the description with a leg's overrides."""
    description = replace(seen.description, overrides=merge(seen.description.overrides, overrides))
    return survey(seen.tools, description, Delivered(seen.tools.kube, description))


def plan_own(seen: Survey, course: Course, shared: Plan) -> Plan:
    """The cluster's own stages, after the operator's changes in `shared`. The roll, not these, waits for workers."""

    def early(target: Target) -> Target:
        return replace(target, test=course.while_rolling.get(target.kind, target.test))

    stages = [
        replace(stage, waits=[early(each) for each in stage.waits if each.kind != "NodeSet"])
        for stage in seen.desired.stages
        if stage.part is not Part.OPERATOR
    ]
    return plan_stages(seen, stages, shared.changes)


def unrolled(course: Course, changes: Iterable[Change]) -> tuple[Change, ...]:
    """A held NodeSet's change replaces no pod."""
    return tuple(
        replace(each, impact=Impact.NONE, detail="its pods stay until the roll")
        if course.hold and each.impact is Impact.ROLLS_NODES
        else each
        for each in changes
    )


def hold_change(group: Workers) -> Change:
    return Change(Action.UPDATE, group.ref, impact=Impact.NONE, detail="keeps the new operator from rolling it")


def roll_change(group: Workers, nodes: int) -> Change:
    return Change(Action.UPDATE, group.ref, impact=Impact.ROLLS_NODES, detail=f"rolls {nodes} nodes, each once idle")


def is_roll(change: Change) -> bool:
    return change.impact is Impact.ROLLS_NODES and change.after is None


def backup_change(seen: Survey, name: str) -> Change:
    return Change(Action.CREATE, Ref("slipway", "Backup", name, seen.description.namespace), impact=Impact.NONE)


def in_stage(name: str, changes: Iterable[Change]) -> tuple[Change, ...]:
    return tuple(replace(each, detail=": ".join(filter(None, (name, each.detail)))) for each in changes)
