"""What planning and running an upgrade share: the names of steps, and the plans and changes of stages."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ..._cluster.context import Cluster, observe
from ..._cluster.planning.stages import plan_stages
from ..._core.objects import Object
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import merge
from ..._kubernetes.readiness import Target
from ..._platforms.base.interface import Part, Stage, Workers
from ..._platforms.base.upgrade import UpgradeStrategy
from ..._platforms.base.version_changes import VersionChanges
from ..._resources.deletions import DeletionPolicy

BACKUP, VERSIONS, MANUAL_ROLL, VERIFY = "backup", "versions", "hold", "verify"


def operator_stages(cluster: Cluster, versions: VersionChanges) -> dict[str, Stage]:
    """The operator's stages by name, if it moves. Otherwise its settings are applied with the last stage."""
    stages = [each for each in cluster.desired.stages if each.part is Part.OPERATOR and versions.operator]
    with_operator = cluster.description.operator.manage
    return {"operator" if with_operator and each is stages[-1] else "crds": each for each in stages}


def with_overrides(cluster: Cluster, overrides: Object) -> Cluster:
    """The cluster read afresh, for the description with a stage's overrides."""
    description = replace(cluster.description, overrides=merge(cluster.description.overrides, overrides))
    return observe(cluster.clients, description)


def plan_own(cluster: Cluster, strategy: UpgradeStrategy, shared: Plan) -> Plan:
    """The cluster's own stages, after the operator's changes in `shared`. The roll, not these, waits for workers."""

    def early(target: Target) -> Target:
        return replace(target, test=strategy.while_rolling.get(target.kind, target.test))

    worker_kinds = {group.ref.kind for group in cluster.desired.workers}
    stages = [
        replace(stage, waits=[early(each) for each in stage.waits if each.kind not in worker_kinds])
        for stage in cluster.desired.stages
        if stage.part is not Part.OPERATOR
    ]
    return plan_stages(cluster, stages, shared.changes, deletions=DeletionPolicy(disposable=strategy.disposable))


def unrolled(strategy: UpgradeStrategy, changes: Iterable[Change]) -> tuple[Change, ...]:
    """The changes as they act in a manual roll, where a group's change replaces no pod."""
    return tuple(
        replace(each, impact=Impact.NONE, detail="its pods stay until the roll")
        if strategy.manual_roll and each.impact is Impact.ROLLS_NODES
        else each
        for each in changes
    )


def plan_manual_roll(cluster: Cluster, patch: Object) -> Plan:
    """Patches each group that runs, so that the operator leaves its pods to the upgrade."""
    detail = "keeps the new operator from rolling it"
    refs = [group.ref for group in cluster.installed.workers] if cluster.installed else []
    changes = (Change(Action.UPDATE, ref, impact=Impact.NONE, detail=detail) for ref in refs)
    return Plan.of(Plan((each,), calls=(partial(cluster.clients.kube.patch, each.ref, patch),)) for each in changes)


def roll_change(group: Workers, nodes: int) -> Change:
    return Change(Action.UPDATE, group.ref, impact=Impact.ROLLS_NODES, detail=f"rolls {nodes} nodes, each once idle")


def is_roll(change: Change) -> bool:
    return change.impact is Impact.ROLLS_NODES and change.after is None


def in_stage(name: str, changes: Iterable[Change]) -> tuple[Change, ...]:
    """The changes, with the stage's name at the start of each detail."""
    return tuple(replace(each, detail=": ".join(filter(None, (name, each.detail)))) for each in changes)
