"""A platform's stages as one plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._clients.helm.cli import Helm
from ..._clients.kube.api import in_parallel
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Id, blockers
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.manifests import CRD
from ..._kubernetes.release import Chart, ReleaseSpec
from ..._platforms.base.interface import Part, Stage
from ..._resources.objects import namespace_is_missing, plan_resources
from ..._resources.release import plan_release
from ..._resources.secret import plan_secret
from ..._resources.wait import wait_for
from .. import last_applied
from ..clients import Clients
from ..context import Cluster
from ..delivery import argocd
from ..delivery.takeover import taking_over
from ..live import Snapshot
from .conf_costs import with_conf_costs
from .partition_states import plan_described_states
from .webhook import plan_admission


def attempt(plan: Callable[[], Plan]) -> Plan:
    """A part that cannot be planned does not hide the findings of the others."""
    try:
        return plan()
    except Failure as failure:
        if failure.findings[0].id in (Id.API_UNREACHABLE, Id.API_UNAUTHORIZED):
            raise
        return Plan(findings=failure.findings)


def plan_namespaces(cluster: Cluster, stages: Sequence[Stage]) -> Plan:
    names = {name for stage in stages for name in _namespaces(stage) if name}
    missing = [name for name in sorted(names) if namespace_is_missing(cluster.clients.kube, name)]
    objects = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in missing]
    return classified(cluster, plan_resources(cluster.clients.kube, objects))


def _namespaces(stage: Stage) -> Iterator[str]:
    yield from (secret.namespace for secret in stage.secrets)
    yield from (Ref.of(obj).namespace for obj in stage.objects)
    if stage.release:
        yield stage.release.namespace


def plan_stages(
    cluster: Cluster, stages: Sequence[Stage], earlier: Sequence[Change] = (), *, restoring: bool = False
) -> Plan:
    """Every stage's waits are among the steps, changed or not: a run that was killed has left them undone.

    `earlier` are changes that will have been made by then. While `restoring`, the queue and the records that run
    are about to be replaced, so new Slurm settings are not judged against them.
    """
    access = Plan()
    if cluster.description.delivery == "argocd" and any(stage.release for stage in stages):
        access = attempt(partial(argocd.plan_access, cluster, stages))
        if any(not finding.allow_keys for finding in blockers(access.findings)):
            return access
    else:
        in_parallel(
            partial(_prefetch, cluster.clients.helm), {stage.release.chart for stage in stages if stage.release}
        )
    shared = _in_order(cluster, [stage for stage in stages if stage.part is Part.OPERATOR], Plan(tuple(earlier)))
    admission = attempt(partial(plan_admission, cluster, shared))
    before = Plan((*earlier, *shared.changes))
    own = _in_order(cluster, [stage for stage in stages if stage.part is not Part.OPERATOR], before)
    configures_slurm = any(stage.part is Part.CLUSTER for stage in stages)
    if configures_slurm and not restoring:
        own = with_conf_costs(cluster, own)
    risks = Plan(findings=tuple(cluster.platform.review_operator(shared.changes, cluster.live)))
    states = plan_described_states(cluster) if configures_slurm and own.changes else Plan()
    return Plan.of([access, shared, risks, admission, states, own])


def _prefetch(helm: Helm, chart: Chart) -> None:
    with suppress(Failure):  # Its stage tries again, and reports it.
        helm.fetch(chart)


def _in_order(cluster: Cluster, stages: Sequence[Stage], earlier: Plan) -> Plan:
    clients = cluster.clients
    plans: list[Plan] = []
    for stage in stages:
        # Today's schemas cannot judge objects that are meant for tomorrow's.
        validate = not any(change.ref.kind == CRD for plan in (earlier, *plans) for change in plan.changes)
        parts = [partial(plan_secret, clients.kube, secret, clients.hide, alone=False) for secret in stage.secrets]
        if stage.objects:
            parts.append(partial(plan_resources, clients.kube, stage.objects, force=True, validate=validate))
        if stage.release:
            parts.append(partial(_deliver, cluster, stage, stage.release, validate))
        plans += [classified(cluster, attempt(part)) for part in parts]
        if stage.release and stage.part is Part.CLUSTER:
            plans[-1] = taking_over(cluster, stage, plans[-1])
        plans.append(Plan(calls=(partial(await_stage, clients, stage, cluster.description.timeout),)))
    whole = Plan.of(plans)
    coming = {(Id.SECRET_SOURCE_MISSING, str(change.ref)) for change in whole.changes}
    return replace(whole, findings=tuple(each for each in whole.findings if (each.id, each.path) not in coming))


def await_stage(clients: Clients, stage: Stage, timeout: float) -> None:
    targets = stage.waits
    if explain := stage.explain:
        targets = [replace(each, explain=lambda obj: explain(Snapshot(clients.kube), obj)) for each in targets]
    wait_for(clients.kube, targets, timeout, clients.progress)


def _deliver(cluster: Cluster, stage: Stage, release: ReleaseSpec, validate: bool) -> Plan:
    if cluster.description.delivery == "argocd":
        return argocd.plan_application(cluster, stage, release, validate)
    if rivals := tuple(argocd.rivals(cluster, release)):
        return Plan(findings=rivals)
    return plan_release(cluster.clients.kube, cluster.clients.helm, release, validate=validate).plan


def classified(cluster: Cluster, plan: Plan) -> Plan:
    def weighed(change: Change) -> Change:
        known = cluster.platform.impact(cluster.description, change)
        impact, detail = known or (Impact.NONE if change.action is Action.CREATE else change.impact, "")
        return replace(change, impact=impact, detail="; ".join(filter(None, (change.detail, detail))))

    return replace(plan, changes=tuple(map(weighed, plan.changes)))


def plan_record(clients: Clients, description: Description) -> Plan:
    plan = attempt(partial(plan_secret, clients.kube, last_applied.spec(description), alone=False))
    changes = (replace(each, impact=Impact.NONE, detail="records the description") for each in plan.changes)
    return replace(plan, changes=tuple(changes))
