"""Brings the cluster that a backup goes into to its description, while slurmctld and slurmdbd are held."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..._model.backup import WITHOUT_DATABASE
from ..._model.findings import Finding, hazard
from ..._model.plan import Plan
from ..._model.readiness import rolled_out
from ..._platforms import policy
from ..._platforms.interface import Daemon, Part, Stage
from ..cluster.argocd import Delivered
from ..cluster.planning import plan_record
from ..cluster.pods import running_pod
from ..cluster.polling import until
from ..cluster.stages import plan_namespaces, plan_stages
from ..cluster.survey import Survey
from ..preflight.checks import preflight
from .volumes import daemon_pod, slurm_tag


@dataclass(frozen=True)
class Rebuild:
    """Findings are not settled."""

    namespaces: Plan
    work: Plan


def plan_rebuild(seen: Survey, *, held: bool) -> Rebuild:
    """As `create` would, but the version may go back, since the data does."""
    description, installed = seen.description, seen.installed
    reviewed: list[Finding] = [
        *policy.review(description, seen.desired, installed, seen.live),
        *seen.platform.review(description, seen.desired, seen.live),
    ]
    stages = seen.desired.stages
    forward = not installed or (installed.version and installed.version < description.version)
    if not forward and any(each.id == "version-change" for each in reviewed):
        reviewed = [each for each in reviewed if each.id != "version-change"]
        reviewed += _operator_moves(seen)
    namespaces = plan_namespaces(seen, stages)
    written = plan_stages(seen, _without_slurm_waits(stages) if held else stages, restoring=True)
    work = Plan.of([written, plan_record(seen.tools, description)])
    checked = preflight(seen, Plan.of([namespaces, work]).changes, False)
    findings = (*seen.findings, *reviewed, *seen.desired.findings, *checked)
    return Rebuild(namespaces, Plan.of([Plan(findings=findings), work]))


def _operator_moves(seen: Survey) -> Iterator[Finding]:
    if plan_stages(seen, [stage for stage in seen.desired.stages if stage.part is Part.OPERATOR]).changes:
        version = seen.description.operator_version
        reason = f"The operator and its CRDs would go to {version} too, which may restart every cluster that uses them."
        fix = "To leave them, set slipway_operator.version to the one that runs, where the platform allows that pair."
        yield hazard("restore-moves-operator", "slipway_operator", reason, fix)


def _without_slurm_waits(stages: Sequence[Stage]) -> list[Stage]:
    first = next(index for index, stage in enumerate(stages) if stage.part is Part.CLUSTER)
    return [*stages[:first], *(replace(stage, waits=()) for stage in stages[first:])]


def await_places(seen: Survey) -> None:
    """Until the daemons' workloads exist, with no later Slurm than is described, and the database is up."""
    tools, description = seen.tools, seen.description

    def lacks() -> str | None:
        holdings = seen.platform.holdings(description, Delivered(tools.kube, description))
        recorded = seen.desired.backend not in WITHOUT_DATABASE
        for daemon in (Daemon.CONTROLLER, *([Daemon.ACCOUNTING] if recorded else [])):
            if not (spec := daemon_pod(seen, daemon)):
                return f"the operator has not made {daemon}'s workload"
            if holdings.slurm_tag and slurm_tag(daemon, spec) > holdings.slurm_tag:
                return f"the operator has not given {daemon} its image"
        if recorded and not holdings.database:
            return "the database has not been made"
        if holdings.database and (door := holdings.database.door):
            pod = running_pod(tools, description, door)
            return "the database's pod is not ready" if not pod or rolled_out(pod) else None
        return None

    until(tools, description, f"the cluster {description.name}", lacks)
