"""What a run would change, and what that would cost. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._clients.kube.api import Kube
from ..._clients.slurm import SlurmError
from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe
from ..._cluster.nodes.scale_in import plan_scale_in
from ..._cluster.planning.rolls import rolling_groups
from ..._cluster.planning.stages import try_plan
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, note, warning
from ..._core.plan import Impact, Plan
from ..._core.wording import listed_as
from ..._engine.approval import fingerprint
from ..._engine.gate import allowed
from ..._engine.runner import preview
from ..accounts.operation import accounts, deletions
from ..create.operation import create
from ..migrate.operation import plan_migration
from ..migrate.planning import find_migration
from ..upgrade.operation import irreversible, needs_upgrade, upgrade
from .cost import Cost, cost


@dataclass(frozen=True)
class PlanReport:
    """The result of the plan playbook. `run` is the playbook that would make the changes."""

    run: str
    plan: Plan
    cost: Cost
    fingerprint: str
    phases: tuple[str, ...] = ()
    legs: tuple[dict[str, Any], ...] = ()

    def lines(self) -> Iterator[str]:
        changes, spent = self.plan.changes, self.cost
        yield f"{self.run} would make {len(changes)} changes." if changes else "Nothing would change."
        yield from self.phases
        for change in changes:
            impact = "" if change.impact is Impact.NONE else f" [{change.impact.value}]"
            yield f"  {change.action.value} {change.ref}{impact}" + (f": {change.detail}" if change.detail else "")
        if spent.rolling:
            yield f"Rolls the {listed_as(spent.rolling, 'node')}. Out at once: up to {spent.out_at_once}."
        if spent.leaving:
            yield f"Removes the {listed_as(spent.leaving, 'node')}. Capacity lost: {spent.lost}."
        if spent.jobs:
            yield f"On those nodes: {listed_as(spent.jobs, 'job')}."
            yield f"Users: {', '.join(spent.users)}. Longest time left: {spent.longest_time_left}."
        yield from (f"Cannot be undone: {text}" for text in spent.irreversible)


def needed_run(cluster: Cluster) -> str:
    """The playbook that brings the cluster to its description. It makes no plan, so it is cheap."""
    if cluster.installed and find_migration(cluster.clients, cluster.description, cluster.live).is_migration:
        return "migrate"
    return "upgrade" if needs_upgrade(cluster) else "create"


def plan_report(clients: Clients, description: Description) -> PlanReport:
    """The preview of whichever operation is needed, with its cost and fingerprint."""
    kube, description = clients.kube, replace(description, approved_plan=None)
    # An account that cannot take the Lease changes no cluster, so its plan is for another account to carry out.
    kube.read_only = not kube.can("create", "coordination.k8s.io", "leases", description.namespace)
    cluster = observe(clients, description)

    def report(run: str, plan: Plan, spent: Cost, of_accounts: Plan) -> PlanReport:
        findings = [*plan.findings, *of_accounts.findings]
        if kube.read_only:
            findings = list(_as_read_only(kube, description.namespace, findings))
        whole = Plan((*plan.changes, *of_accounts.changes), tuple(allowed(description, findings)))
        to_approve = [*plan.changes, *deletions(of_accounts.changes)]
        return PlanReport(run, whole, spent, fingerprint(description, to_approve, dry_run=not kube.read_only))

    if cluster.installed and (migration := find_migration(clients, description, cluster.live)).is_migration:
        planned = plan_migration(clients, description, migration)
        result = preview(planned.operation())
        made = report("migrate", result.plan, Cost(irreversible=planned.irreversible()), Plan())
        return replace(made, phases=tuple(planned.lines()), legs=tuple(planned.legs(result)))
    if needs_upgrade(cluster):
        plan, spent = _with_cost(cluster, preview(upgrade(cluster)).plan)
        spent = replace(spent, irreversible=[*spent.irreversible, *irreversible(cluster)])
        return report("upgrade", plan, spent, Plan())
    plan, spent = _with_cost(cluster, preview(create(clients, description, live=cluster.live)).plan)
    described = description.accounts.described
    of_accounts = try_plan(lambda: preview(accounts(clients, description)).plan) if described else Plan()
    return report("create", plan, spent, of_accounts)


def _with_cost(cluster: Cluster, plan: Plan) -> tuple[Plan, Cost]:
    """The plan, with a warning if Slurm does not answer, and its cost."""
    leaving = {name for group in plan_scale_in(cluster).groups for name in group.pods} if plan.changes else set()
    groups = [cluster.worker_pods(group) for group in rolling_groups(cluster, plan.changes)]
    budget = cluster.description.upgrade.max_unavailable or cluster.platform.max_unavailable
    try:
        nodes, jobs = (cluster.slurm.nodes(), cluster.slurm.jobs()) if groups or leaving else ({}, [])
    except SlurmError as error:
        reason = f"The nodes and jobs that this would touch are not known: {error.why}."
        unknown = warning(Id.COST_UNKNOWN, "slipway_nodes", reason, "Plan again.")
        return replace(plan, findings=(*plan.findings, unknown)), cost(plan.changes, [], [], [], budget)
    rolling = [[nodes[name] for name in pods if name in nodes and name not in leaving] for pods in groups]
    return plan, cost(plan.changes, rolling, [nodes[name] for name in leaving if name in nodes], jobs, budget)


def _as_read_only(kube: Kube, namespace: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings, with one warning in place of those about questions that this account may not put to Slurm."""
    reason = "The account may only read, so the changes were worked out with no dry run and no check of permissions."
    yield note(Id.READ_ONLY_PLAN, "slipway_kubernetes", reason, "None: the run does both before its first write.")
    unasked = [each for each in findings if each.id == Id.SLURM_SILENT or "pods/exec" in each.reason]
    if unasked and not kube.can("create", "", "pods/exec", namespace):
        reason = "The account may not run commands in pods, so jobs, drains, accounts and homes were not looked at."
        yield warning(Id.SLURM_NOT_ASKED, "slipway_kubernetes", reason, "None: the run looks, and may then refuse.")
        findings = [each for each in findings if each not in unasked]
    yield from findings
