"""A platform's stages as one plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._clients.kube.errors import NoAccess
from ..._config.description.cluster import Description
from ..._core.findings import Failure, hard_blockers
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.manifests import CRD
from ..._platforms.base.interface import Part, Stage
from ..._resources.deletions import GUARDED, DeletionPolicy
from ..._resources.objects import namespace_is_missing, plan_resources
from ..._resources.secret import plan_secret
from .. import last_applied
from ..clients import Clients
from ..context import Cluster
from ..delivery.registry import delivery_of, plan_secret_takeover
from ..waiting import await_stage
from .conf_costs import with_conf_costs
from .partition_states import plan_described_states
from .webhook import plan_admission


def try_plan(plan: Callable[[], Plan]) -> Plan:
    """The plan, or one with the findings of its failure, so that it does not hide the findings of other parts."""
    try:
        return plan()
    except NoAccess:
        raise
    except Failure as failure:
        return Plan(findings=failure.findings)


def plan_namespaces(cluster: Cluster, stages: Sequence[Stage]) -> Plan:
    names = {name for stage in stages for name in _namespaces(stage) if name}
    missing = [name for name in sorted(names) if namespace_is_missing(cluster.clients.kube, name)]
    objects = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in missing]
    return with_impacts(cluster, plan_resources(cluster.clients.kube, objects))


def _namespaces(stage: Stage) -> Iterator[str]:
    yield from (secret.namespace for secret in stage.secrets)
    yield from (Ref.of(obj).namespace for obj in stage.objects)
    if stage.release:
        yield stage.release.namespace


def plan_stages(
    cluster: Cluster,
    stages: Sequence[Stage],
    earlier: Sequence[Change] = (),
    *,
    restoring: bool = False,
    deletions: DeletionPolicy = GUARDED,
) -> Plan:
    """The plan for these stages. It has every stage's waits, changed or not, as a killed run has left them undone.

    `earlier` are changes that will have been made by then. While `restoring`, the queue and the records that run
    are about to be replaced, so new Slurm settings are not judged against them.
    """
    access = Plan()
    if any(stage.release for stage in stages):
        access = try_plan(partial(delivery_of(cluster.description).prepare, cluster, stages))
        if hard_blockers(access.findings):
            return access
    shared = _in_order(cluster, [stage for stage in stages if stage.part is Part.OPERATOR], earlier, deletions)
    admission = try_plan(partial(plan_admission, cluster, shared))
    before = (*earlier, *shared.changes)
    own = _in_order(cluster, [stage for stage in stages if stage.part is not Part.OPERATOR], before, deletions)
    configures_slurm = any(stage.part is Part.CLUSTER for stage in stages)
    if configures_slurm and not restoring:
        own = with_conf_costs(cluster, own)
    risks = Plan(findings=tuple(cluster.platform.review_operator(shared.changes, cluster.live)))
    states = plan_described_states(cluster) if configures_slurm and own.changes else Plan()
    return Plan.of([access, shared, risks, admission, states, own])


def _in_order(cluster: Cluster, stages: Sequence[Stage], earlier: Sequence[Change], deletions: DeletionPolicy) -> Plan:
    clients, description = cluster.clients, cluster.description
    plans: list[Plan] = []

    def changed() -> list[Ref]:
        return [*(change.ref for change in earlier), *(change.ref for plan in plans for change in plan.changes)]

    def add(plan: Callable[[], Plan]) -> None:
        plans.append(with_impacts(cluster, try_plan(plan)))

    for stage in stages:
        # Today's schemas cannot judge objects that are meant for tomorrow's.
        validate = not any(ref.kind == CRD for ref in changed())
        for secret in stage.secrets:
            add(partial(plan_secret, clients.kube, secret, clients.hide, alone=False, coming=changed()))
        if stage.objects:
            add(partial(plan_resources, clients.kube, stage.objects, force=True, validate=validate))
        if stage.release:
            own = stage.part is Part.CLUSTER
            takeover = plan_secret_takeover(clients.kube, description, cluster.live) if own else Plan()
            plans.append(takeover)
            policy = replace(deletions, kept=(*deletions.kept, *(change.ref for change in takeover.changes)))
            add(partial(delivery_of(description).plan, cluster, stage, stage.release, policy, validate=validate))
        plans.append(Plan(calls=(partial(await_stage, clients, stage, description.timeout),)))
    return Plan.of(plans)


def with_impacts(cluster: Cluster, plan: Plan) -> Plan:
    """The plan with the impact that the platform gives each change."""

    def with_impact(change: Change) -> Change:
        known = cluster.platform.impact(cluster.description, change)
        impact, detail = known or (Impact.NONE if change.action is Action.CREATE else change.impact, "")
        return replace(change, impact=impact, detail="; ".join(filter(None, (change.detail, detail))))

    return replace(plan, changes=tuple(map(with_impact, plan.changes)))


def plan_record(clients: Clients, description: Description) -> Plan:
    plan = try_plan(partial(plan_secret, clients.kube, last_applied.spec(description), alone=False))
    changes = (replace(each, impact=Impact.NONE, detail="records the description") for each in plan.changes)
    return replace(plan, changes=tuple(changes))
