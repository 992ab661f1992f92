"""One run of `rotate`: what it breaks, and then each credential in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster
from ..._cluster.daemons.control_plane import health_error
from ..._cluster.daemons.operator_status import await_operator
from ..._cluster.journal import unfinished
from ..._cluster.planning.partition_states import review_reopening
from ..._cluster.running import running
from ..._cluster.waiting import until
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Id, blocker, blockers
from ..._core.plan import Plan
from ..._engine.unported import journaled, obstacles, settled
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Daemon, Part
from ..create.operation import converge
from ..create.planning import plan_cluster
from .credentials import CHOICES, JWT, LDAP, SCIM, Rotation, breaks, rotate, rotations


def rotate_credentials(clients: Clients, description: Description, wanted: Sequence[str]) -> Plan:
    if not wanted or not set(wanted) <= set(CHOICES):
        fix = f"List what to replace: {', '.join(CHOICES)}."
        raise Failure(blocker(Id.INVALID_VALUE, "slipway_rotate", "This does not say what to rotate.", fix))
    cluster, goal = running(clients, description), ",".join(sorted(set(wanted)))
    halfway = obstacles(clients, description, "rotate", goal)
    resumed = not halfway and unfinished(clients, description) is not None
    due, own = rotations(cluster, cluster.persistent_state, wanted, resumed)
    directory = [name for name in wanted if name in (SCIM, LDAP)]
    identity = plan_cluster(clients, description, Part.IDENTITY).whole if directory else Plan()
    warnings = [breaks(name) for name in (*(each.name for each in due), *(directory if identity.changes else ()))]
    # A killed run may have left a Secret deleted, and the journal has what it held.
    faults = [each for each in cluster.findings if not (resumed and each.id == Id.SECRET_MISSING)]
    faults += review_reopening(cluster, own.changes, applies_values=False) if JWT in wanted else ()
    plan = settled(description, Plan.of([Plan(findings=(*halfway, *faults, *warnings)), own, identity]))
    if clients.check_mode or blockers(plan.findings):
        return plan
    for each in warnings:
        clients.progress(f"{each.path}: {each.reason}")
    _carry_out(cluster, goal, due)
    if due and resumed:
        # The database may have had the journal's value, so that came first. The description may have another by now.
        cluster = running(clients, description)
        due, _ = rotations(cluster, cluster.persistent_state, wanted, resumed=False)
        _carry_out(cluster, goal, [each for each in due if each.given])
    if directory:
        plan = Plan.of([plan, replace(converge(clients, description, Part.IDENTITY), changes=())])
    return plan


def _carry_out(cluster: Cluster, goal: str, due: Sequence[Rotation]) -> None:
    if due:
        with journaled(cluster.clients, cluster.description, "rotate", goal) as journal:
            for rotation in due:
                rotate(cluster, journal, rotation)
            until(cluster.clients, cluster.description, "Slurm", partial(_silence, cluster))
        await_operator(cluster)


def _silence(cluster: Cluster) -> str | None:
    """Of what runs, not of the description, which may have changes that nobody has applied."""
    for daemon in (Daemon.ACCOUNTING, Daemon.CONTROLLER, Daemon.REST):
        if exec_target := cluster.desired.exec_targets.get(daemon):
            pods = cluster.clients.kube.list("v1", "Pod", cluster.description.namespace, exec_target.pods)
            if not pods or any(map(rolled_out, pods)):
                return f"{daemon} is not ready"
    return health_error(cluster)
