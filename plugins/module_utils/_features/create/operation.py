"""Plan, apply, and wait until Slurm works."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial

from ..._clients.kube.lease import Lease
from ..._cluster.clients import Clients
from ..._cluster.description import accept
from ..._cluster.nodes.roll_guard import guarding
from ..._cluster.nodes.scale_in import retiring
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.database_probe import prove_database
from ..._cluster.planning.rolls import rolling_groups
from ..._config.description.cluster import Description
from ..._core.findings import blockers
from ..._core.plan import Plan
from ..._engine.approval import unapproved
from ..._engine.run import abandon, cluster_lease
from ..._engine.unported import obstacles, settled
from ..._platforms.base.interface import Part
from .planning import ClusterPlan, plan_cluster


def converge(clients: Clients, description: Description, part: Part | None = None) -> Plan:
    """What was done, or in check mode would be. With a blocker among its findings, nothing was."""
    planned = plan_cluster(clients, description, part)
    halfway = obstacles(clients, description, "create")
    gates = Plan(findings=(*halfway, *unapproved(description, planned.whole.changes)))
    first = settled(description, Plan.of([gates, planned.whole]))
    if clients.check_mode or blockers(first.findings):
        return first
    # The operator's releases have Leases of their own, and alone it has no need of the cluster's namespace.
    exclusive = bool(first.changes or halfway) and part is not Part.OPERATOR
    namespaces = planned.namespaces
    namespaces.apply()
    with cluster_lease(clients, description) if exclusive else nullcontext() as lease:
        if exclusive:
            planned = plan_cluster(clients, description, part)
            halfway = obstacles(clients, description, "create")
            accept(description, [*halfway, *unapproved(description, planned.whole.changes), *planned.whole.findings])
            if halfway:
                abandon(clients, description)
        proof = prove_database(planned.cluster, planned.work.changes) if part is not Part.OPERATOR else Plan()
        return settled(description, Plan.of([namespaces, proof, planned.work, _apply(planned, lease)]))


def _apply(planned: ClusterPlan, lease: Lease | None) -> Plan:
    cluster, rolls = planned.cluster, planned.serves and bool(rolling_groups(planned.cluster, planned.work.changes))
    with retiring(cluster, planned.retirement), guarding(cluster, rolls, planned.retirement, "create"):
        for step in planned.work.calls:
            if lease:
                lease.check()
            step()
    if not planned.serves:
        return Plan()
    changed = {change.ref for change in planned.work.changes}
    usable = await_usable(
        cluster, changed, nullcontext if lease else partial(cluster_lease, cluster.clients, cluster.description)
    )
    return Plan.of([usable, planned.people.finish()])
