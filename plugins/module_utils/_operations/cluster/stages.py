"""A platform's stages as one plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._clients.helm import Helm
from ..._clients.kube import in_parallel
from ..._model.findings import Failure, blockers
from ..._model.manifests import CRD
from ..._model.objects import Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.release import Chart, ReleaseSpec
from ..._platforms.interface import Part, Stage
from ..release import plan_release
from ..resources import namespace_is_missing, plan_resources
from ..secret import plan_secret
from ..wait import wait_for
from . import argocd
from .admission import plan_admission
from .conf_costs import with_conf_costs
from .live import Snapshot
from .partition_states import plan_described_states
from .survey import Survey
from .takeover import taking_over
from .tools import Tools


def attempt(plan: Callable[[], Plan]) -> Plan:
    """A part that cannot be planned does not hide the findings of the others."""
    try:
        return plan()
    except Failure as failure:
        if failure.findings[0].id in ("api-unreachable", "api-unauthorized"):
            raise
        return Plan(findings=failure.findings)


def plan_namespaces(survey: Survey, stages: Sequence[Stage]) -> Plan:
    names = {name for stage in stages for name in _namespaces(stage) if name}
    missing = [name for name in sorted(names) if namespace_is_missing(survey.tools.kube, name)]
    objects = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in missing]
    return classified(survey, plan_resources(survey.tools.kube, objects))


def _namespaces(stage: Stage) -> Iterator[str]:
    yield from (secret.namespace for secret in stage.secrets)
    yield from (Ref.of(obj).namespace for obj in stage.objects)
    if stage.release:
        yield stage.release.namespace


def plan_stages(
    survey: Survey, stages: Sequence[Stage], earlier: Sequence[Change] = (), *, restoring: bool = False
) -> Plan:
    """Every stage's waits are among the steps, changed or not: a run that was killed has left them undone.

    `earlier` are changes that will have been made by then. While `restoring`, the queue and the records that run
    are about to be replaced, so new Slurm settings are not judged against them.
    """
    access = Plan()
    if survey.description.delivery == "argocd" and any(stage.release for stage in stages):
        access = attempt(partial(argocd.plan_access, survey, stages))
        if any(not finding.consents for finding in blockers(access.findings)):
            return access
    else:
        in_parallel(partial(_prefetch, survey.tools.helm), {stage.release.chart for stage in stages if stage.release})
    shared = _in_order(survey, [stage for stage in stages if stage.part is Part.OPERATOR], Plan(tuple(earlier)))
    admission = attempt(partial(plan_admission, survey, shared))
    before = Plan((*earlier, *shared.changes))
    own = _in_order(survey, [stage for stage in stages if stage.part is not Part.OPERATOR], before)
    configures_slurm = any(stage.part is Part.CLUSTER for stage in stages)
    if configures_slurm and not restoring:
        own = with_conf_costs(survey, own)
    risks = Plan(findings=tuple(survey.platform.review_operator(shared.changes, survey.live)))
    states = plan_described_states(survey) if configures_slurm and own.changes else Plan()
    return Plan.of([access, shared, risks, admission, states, own])


def _prefetch(helm: Helm, chart: Chart) -> None:
    with suppress(Failure):  # Its stage tries again, and reports it.
        helm.fetch(chart)


def _in_order(survey: Survey, stages: Sequence[Stage], earlier: Plan) -> Plan:
    tools = survey.tools
    plans: list[Plan] = []
    for stage in stages:
        # Today's schemas cannot judge objects that are meant for tomorrow's.
        validate = not any(change.ref.kind == CRD for plan in (earlier, *plans) for change in plan.changes)
        parts = [partial(plan_secret, tools.kube, secret, tools.hide, alone=False) for secret in stage.secrets]
        if stage.objects:
            parts.append(partial(plan_resources, tools.kube, stage.objects, force=True, validate=validate))
        if stage.release:
            parts.append(partial(_deliver, survey, stage, stage.release, validate))
        plans += [classified(survey, attempt(part)) for part in parts]
        if stage.release and stage.part is Part.CLUSTER:
            plans[-1] = taking_over(survey, stage, plans[-1])
        plans.append(Plan(steps=(partial(await_stage, tools, stage, survey.description.timeout),)))
    whole = Plan.of(plans)
    coming = {("secret-source-missing", str(change.ref)) for change in whole.changes}
    return replace(whole, findings=tuple(each for each in whole.findings if (each.id, each.path) not in coming))


def await_stage(tools: Tools, stage: Stage, timeout: float) -> None:
    targets = stage.waits
    if explain := stage.explain:
        targets = [replace(each, explain=lambda obj: explain(Snapshot(tools.kube), obj)) for each in targets]
    wait_for(tools.kube, targets, timeout, tools.progress)


def _deliver(survey: Survey, stage: Stage, release: ReleaseSpec, validate: bool) -> Plan:
    if survey.description.delivery == "argocd":
        return argocd.plan_application(survey, stage, release, validate)
    if rivals := tuple(argocd.rivals(survey, release)):
        return Plan(findings=rivals)
    return plan_release(survey.tools.kube, survey.tools.helm, release, validate=validate).plan


def classified(survey: Survey, plan: Plan) -> Plan:
    def weighed(change: Change) -> Change:
        known = survey.platform.impact(survey.description, change)
        impact, detail = known or (Impact.NONE if change.action is Action.CREATE else change.impact, "")
        return replace(change, impact=impact, detail="; ".join(filter(None, (change.detail, detail))))

    return replace(plan, changes=tuple(map(weighed, plan.changes)))
