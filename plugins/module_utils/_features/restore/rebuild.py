"""Brings the cluster that a backup goes into to its description, while slurmctld and slurmdbd are stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._cluster.context import Cluster
from ..._cluster.planning.stages import plan_namespaces, plan_record, plan_stages
from ..._cluster.preflight.checks import preflight
from ..._cluster.review import review_cluster
from ..._core.findings import Finding, Id, hazard
from ..._core.plan import Plan
from ..._platforms.base.interface import Handled, Part, Stage


def plan_rebuild(cluster: Cluster, *, stopped: bool) -> Plan:
    """The plan of `create` once the namespaces exist, except that the version may go back, since the data does."""
    description, installed = cluster.description, cluster.installed
    stages = cluster.desired.stages
    forward = not installed or (installed.version and installed.version < description.version)
    reviewed = review_cluster(cluster)
    if not forward and (rest := review_cluster(cluster, Handled.VERSION)) != reviewed:
        reviewed = [*rest, *_operator_moves(cluster)]
    written = plan_stages(cluster, _without_slurm_waits(stages) if stopped else stages, restoring=True)
    work = Plan.of([written, plan_record(cluster.clients, description)])
    checked = preflight(cluster, Plan.of([plan_namespaces(cluster, stages), work]).changes, False)
    findings = (*cluster.findings, *reviewed, *cluster.desired.findings, *checked)
    return Plan.of([Plan(findings=findings), work])


def _operator_moves(cluster: Cluster) -> Iterator[Finding]:
    if plan_stages(cluster, [stage for stage in cluster.desired.stages if stage.part is Part.OPERATOR]).changes:
        version = cluster.description.operator_version
        reason = f"The operator and its CRDs would go to {version} too, which may restart every cluster that uses them."
        fix = "To leave them, set slipway_operator.version to the one that runs, where the platform allows that pair."
        yield hazard(Id.RESTORE_MOVES_OPERATOR, "slipway_operator", reason, fix)


def _without_slurm_waits(stages: Sequence[Stage]) -> list[Stage]:
    first = next(index for index, stage in enumerate(stages) if stage.part is Part.CLUSTER)
    return [*stages[:first], *(replace(stage, waits=()) for stage in stages[first:])]
