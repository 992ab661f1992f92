"""Plan, apply, and wait until Slurm works."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from ..._clients.lease import Lease
from ..._model.approval import unapproved
from ..._model.description.cluster import Description
from ..._model.findings import blockers, settle
from ..._model.plan import Plan
from ..._platforms import registry
from ..._platforms.interface import Part
from .database_probe import prove_database
from .describe import accept, read
from .journal import abandon, cluster_lease, obstacles
from .planning import ClusterPlan, plan_cluster
from .retire import retiring
from .roll_guard import guarding
from .rolls import rolling_groups
from .tools import Tools
from .usable import await_usable


def connect(tools: Tools, variables: Mapping[str, Any], host: str, whole: bool = True) -> Description:
    """Stops at what is wrong with the description before any request. Unless `whole`, only at what cannot be read."""
    description, unreadable = read(variables, host, tools.hide)
    if whole or unreadable or description.platform not in registry.PLATFORMS:
        accept(description, registry.check(description, unreadable))
    tools.connect(description.kubernetes.options())
    return description


def settled(description: Description, plan: Plan) -> Plan:
    return replace(plan, findings=tuple(settle(plan.findings, description.allow, "slipway_allow")))


def converge(tools: Tools, description: Description, part: Part | None = None) -> Plan:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    planned = plan_cluster(tools, description, part)
    halfway = obstacles(tools, description, "create")
    gates = Plan(findings=(*halfway, *unapproved(description, planned.whole.changes)))
    first = settled(description, Plan.of([gates, planned.whole]))
    if tools.check_mode or blockers(first.findings):
        return first
    # The operator's releases have Leases of their own, and alone it has no need of the cluster's namespace.
    exclusive = bool(first.changes or halfway) and part is not Part.OPERATOR
    namespaces = planned.namespaces
    namespaces.apply()
    with cluster_lease(tools, description) if exclusive else nullcontext() as lease:
        if exclusive:
            planned = plan_cluster(tools, description, part)
            halfway = obstacles(tools, description, "create")
            accept(description, [*halfway, *unapproved(description, planned.whole.changes), *planned.whole.findings])
            if halfway:
                abandon(tools, description)
        proof = prove_database(planned.survey, planned.work.changes) if part is not Part.OPERATOR else Plan()
        return settled(description, Plan.of([namespaces, proof, planned.work, _apply(planned, lease)]))


def _apply(planned: ClusterPlan, lease: Lease | None) -> Plan:
    seen, rolls = planned.survey, planned.serves and bool(rolling_groups(planned.survey, planned.work.changes))
    with retiring(seen, planned.retirement), guarding(seen, rolls, planned.retirement, "create"):
        for step in planned.work.steps:
            if lease:
                lease.check()
            step()
    if not planned.serves:
        return Plan()
    changed = {change.ref for change in planned.work.changes}
    usable = await_usable(seen, changed, nullcontext if lease else partial(cluster_lease, seen.tools, seen.description))
    return Plan.of([usable, planned.people.finish()])
