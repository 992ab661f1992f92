"""The create operation: apply the description, and wait until Slurm works."""

from collections.abc import Iterator
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.nodes.operator_roll import reserving_nodes
from ..._cluster.nodes.scale_in import scaling_in
from ..._cluster.nodes.usable import await_usable
from ..._cluster.planning.database_probe import probe_database
from ..._cluster.planning.rolls import rolling_groups
from ..._config.description.cluster import Description
from ..._engine.operation import Operation, Start, Step
from ..._engine.run import Run
from ..._platforms.base.interface import Live, Part
from .planning import ClusterPlan, plan_cluster

NAME = "create"


def create(clients: Clients, description: Description, part: Part | None = None, live: Live | None = None) -> Operation:
    """The operation, for the whole cluster or one role's part. A preview may reuse a `live` that was just read."""

    def steps(start: Start) -> Iterator[Step]:
        planned = plan_cluster(clients, description, part, live=live if start.preview else None)
        yield Step("namespaces", plan=planned.namespaces, journaled=False, leased=False)
        # The operator's releases have Leases of their own, and alone it has no need of the cluster's namespace.
        step = partial(Step, journaled=False, replans=True, leased=part is not Part.OPERATOR)
        if part is not Part.OPERATOR:
            yield step("probe-database", lambda run: run.accept(probe_database(planned.cluster, planned.work.changes)))
        yield step("apply", partial(_apply, planned), planned.work)
        if planned.serves:
            yield step("await-slurm", partial(_await_slurm, planned), planned.users.homes)

    return Operation(NAME, clients, description, steps)


def _apply(planned: ClusterPlan, run: Run) -> None:
    cluster = planned.cluster
    rolls = planned.serves and bool(rolling_groups(cluster, planned.work.changes))
    with scaling_in(cluster, planned.scale_in, run.require), reserving_nodes(cluster, rolls, planned.scale_in, NAME):
        run.apply(planned.work)


def _await_slurm(planned: ClusterPlan, run: Run) -> None:
    """Waits until the nodes are usable and the pods know the users, and makes their homes."""
    changed = {change.ref for change in planned.work.changes}
    run.record(await_usable(planned.cluster, changed, run.exclusive))
    run.record(planned.users.finish())
