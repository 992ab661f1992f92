"""What a run would change, and what that would cost. Nothing here writes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..._clients.slurm import SlurmError
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.nodes.scale_in import plan_retirement
from ..._cluster.planning.rolls import rolling_groups
from ..._cluster.planning.stages import attempt
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, warning
from ..._core.plan import Impact, Plan
from ..._engine.approval import fingerprint
from ..._engine.runner import preview
from ..._engine.unported import settled
from ..._slurm.state import listed
from ..accounts.operation import accounts, deletions
from ..create.operation import create
from ..migrate.operation import told
from ..migrate.route import Route, find_route, plan_route
from ..upgrade.operation import irreversible, needs_upgrade, upgrade
from .cost import Cost, cost
from .read_only import as_read_only, may_only_read


@dataclass(frozen=True)
class Forecast:
    """The result of the plan playbook. `run` is the playbook that would make the changes."""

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


def needed_run(cluster: Cluster) -> str:
    """The playbook that brings the cluster to its description. It makes no plan, so it is cheap."""
    if cluster.installed and find_route(cluster.clients, cluster.description, cluster.live).is_migration:
        return "migrate"
    return "upgrade" if needs_upgrade(cluster) else "create"


def forecast(clients: Clients, description: Description) -> Forecast:
    """The plan of whichever operation is needed, with its cost and fingerprint."""
    kube = clients.kube
    kube.read_only = may_only_read(kube, description.namespace)
    cluster = observe(clients, description)
    if cluster.installed and (route := find_route(clients, description, cluster.live)).is_migration:
        return _migration(clients, description, route)
    of_accounts, unapproved = Plan(), replace(description, approved_plan=None)
    if needs_upgrade(cluster):
        run, plan = "upgrade", preview(upgrade(cluster)).plan
    else:
        run, plan = "create", preview(create(clients, unapproved, live=cluster.live)).plan
        if description.accounts.described:
            of_accounts = attempt(lambda: preview(accounts(clients, unapproved)).plan)
    spent, unknown = _cost(cluster, plan)
    one_way = irreversible(cluster) if run == "upgrade" else []
    whole = _settled(clients, description, Plan.of([plan, of_accounts, Plan(findings=tuple(unknown))]))
    approval = fingerprint(description, [*plan.changes, *deletions(of_accounts.changes)], rehearsed=not kube.read_only)
    return Forecast(run, whole, replace(spent, irreversible=[*spent.irreversible, *one_way]), approval)


def _migration(clients: Clients, description: Description, route: Route) -> Forecast:
    planned = plan_route(clients, description, route)
    final = [f"The leg {step.name}. {plan.way_back}" for step, plan in planned.legs if plan.one_way]
    return Forecast(
        "migrate",
        _settled(clients, description, planned.whole),
        Cost(irreversible=final),
        fingerprint(description, planned.whole.changes, rehearsed=not clients.kube.read_only),
        tuple(planned.lines()),
        tuple(told(step.name, plan, "planned") for step, plan in planned.legs),
    )


def _settled(clients: Clients, description: Description, plan: Plan) -> Plan:
    if clients.kube.read_only:
        plan = replace(plan, findings=tuple(as_read_only(clients.kube, description.namespace, plan.findings)))
    return settled(description, plan)


def _cost(cluster: Cluster, plan: Plan) -> tuple[Cost, list[Finding]]:
    leaving = {name for group in plan_retirement(cluster).groups for name in group.pods} if plan.changes else set()
    groups = [cluster.worker_pods(group) for group in rolling_groups(cluster, plan.changes)]
    budget = cluster.description.upgrade.max_unavailable or cluster.platform.max_unavailable
    try:
        nodes, jobs = (cluster.slurm.nodes(), cluster.slurm.jobs()) if groups or leaving else ({}, [])
    except SlurmError as error:
        reason = f"The nodes and jobs that this would touch are not known: {error.why}."
        return cost(plan.changes, [], [], [], budget), [
            warning(Id.COST_UNKNOWN, "slipway_nodes", reason, "Plan again.")
        ]
    rolling = [[nodes[name] for name in pods if name in nodes and name not in leaving] for pods in groups]
    return cost(plan.changes, rolling, [nodes[name] for name in leaving if name in nodes], jobs, budget), []
