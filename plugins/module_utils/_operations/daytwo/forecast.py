"""What a run would change, and what that would cost. Nothing here writes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._clients.slurm import SlurmError
from ..._model.approval import fingerprint
from ..._model.cost import Cost, cost
from ..._model.description.cluster import Description
from ..._model.findings import Finding, warning
from ..._model.plan import Impact, Plan
from ..._model.slurm import listed
from ..accounts.converge import converge_accounts, deletions
from ..cluster.argocd import Delivered
from ..cluster.converge import settled
from ..cluster.journal import obstacles
from ..cluster.planning import plan_cluster
from ..cluster.retire import plan_retirement
from ..cluster.rolls import rolling_groups
from ..cluster.stages import attempt
from ..cluster.survey import Survey, survey
from ..cluster.tools import Tools
from ..migrate.route import Route, find_route, plan_route
from ..migrate.run import told
from ..upgrade.planning import needs_upgrade, plan_upgrade
from .read_only import as_read_only, may_only_read


@dataclass(frozen=True)
class Forecast:
    """`run` is the playbook that would make the changes."""

    run: str
    plan: Plan
    cost: Cost
    fingerprint: str
    route: tuple[str, ...] = ()
    legs: tuple[dict[str, Any], ...] = ()

    def lines(self) -> Iterator[str]:
        changes, spent = self.plan.changes, self.cost
        yield f"{self.run} would make {len(changes)} changes." if changes else "Nothing would change."
        yield from self.route
        for change in changes:
            impact = "" if change.impact is Impact.NONE else f" [{change.impact.value}]"
            yield f"  {change.action.value} {change.ref}{impact}" + (f": {change.detail}" if change.detail else "")
        if spent.rolling:
            yield f"Rolls the {listed(spent.rolling, 'node')}. Out at once: up to {spent.out_at_once}."
        if spent.leaving:
            yield f"Removes the {listed(spent.leaving, 'node')}. Capacity lost: {spent.lost}."
        if spent.jobs:
            yield f"On those nodes: {listed(spent.jobs, 'job')}."
            yield f"Users: {', '.join(spent.users)}. Longest time left: {spent.longest_time_left}."
        yield from (f"Cannot be undone: {text}" for text in spent.irreversible)


def needed_run(seen: Survey) -> str:
    """The playbook that brings the cluster to its description. It makes no plan, so it is cheap."""
    if seen.installed and find_route(seen.tools, seen.description, seen.live).is_migration:
        return "migrate"
    return "upgrade" if needs_upgrade(seen) else "create"


def forecast(tools: Tools, description: Description) -> Forecast:
    """`tools` must be in check mode."""
    kube = tools.kube
    kube.read_only = may_only_read(kube, description.namespace)
    seen = survey(tools, description, Delivered(tools.kube, description))
    if seen.installed and (route := find_route(tools, description, seen.live)).is_migration:
        return _migration(tools, description, route)
    if needs_upgrade(seen):
        run, plan, accounts = "upgrade", plan_upgrade(seen).whole, Plan()
    else:
        halfway = Plan(findings=tuple(obstacles(tools, description, "create")))
        run, plan = "create", Plan.of([halfway, plan_cluster(tools, description, live=seen.live).whole])
        accounts = attempt(partial(converge_accounts, tools, replace(description, approved_plan=None)))
    spent, unknown = _cost(seen, plan)
    one_way = [each.reason for each in plan.findings if each.id == "one-way"]
    whole = _settled(tools, description, Plan.of([plan, accounts, Plan(findings=tuple(unknown))]))
    approval = fingerprint(description, [*plan.changes, *deletions(accounts)], rehearsed=not kube.read_only)
    return Forecast(run, whole, replace(spent, irreversible=[*spent.irreversible, *one_way]), approval)


def _migration(tools: Tools, description: Description, route: Route) -> Forecast:
    planned = plan_route(tools, description, route)
    final = [f"The leg {step.name}. {plan.way_back}" for step, plan in planned.legs if plan.one_way]
    return Forecast(
        "migrate",
        _settled(tools, description, planned.whole),
        Cost(irreversible=final),
        fingerprint(description, planned.whole.changes, rehearsed=not tools.kube.read_only),
        tuple(planned.lines()),
        tuple(told(step.name, plan, "planned") for step, plan in planned.legs),
    )


def _settled(tools: Tools, description: Description, plan: Plan) -> Plan:
    if tools.kube.read_only:
        plan = replace(plan, findings=tuple(as_read_only(tools.kube, description.namespace, plan.findings)))
    return settled(description, plan)


def _cost(seen: Survey, plan: Plan) -> tuple[Cost, list[Finding]]:
    leaving = {name for group in plan_retirement(seen).groups for name in group.pods} if plan.changes else set()
    groups = [seen.worker_pods(group) for group in rolling_groups(seen, plan.changes)]
    budget = seen.description.upgrade.max_unavailable or seen.platform.max_unavailable
    try:
        nodes, jobs = (seen.slurm.nodes(), seen.slurm.jobs()) if groups or leaving else ({}, [])
    except SlurmError as error:
        reason = f"The nodes and jobs that this would touch are not known: {error.why}."
        return cost(plan.changes, [], [], [], budget), [warning("cost-unknown", "slipway_nodes", reason, "Plan again.")]
    rolling = [[nodes[name] for name in pods if name in nodes and name not in leaving] for pods in groups]
    return cost(plan.changes, rolling, [nodes[name] for name in leaving if name in nodes], jobs, budget), []
