"""The rotate operation: what it breaks, and then each credential in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._cluster.clients import Clients
from ..._cluster.context import Cluster, observe, running
from ..._cluster.daemons.control_plane import await_control_plane, await_operator
from ..._cluster.planning.partition_states import review_reopening
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.plan import Plan
from ..._engine.operation import Operation, Start, Step, no_approval
from ..._engine.runner import run_within
from ..._platforms.base.interface import Part
from ..backup.keys import WithLostSecrets
from ..create.operation import create
from ..create.planning import plan_cluster
from .credentials import CHOICES, JWT, LDAP, SCIM, Rotation, breaks, rotations
from .steps import rotation_steps, saved_secrets


def rotate(clients: Clients, description: Description, wanted: Sequence[str]) -> Operation:
    if not wanted or not set(wanted) <= set(CHOICES):
        fix = f"List what to replace: {', '.join(CHOICES)}."
        raise Failure(blocker(Id.INVALID_VALUE, "slipway_rotate", "This does not say what to rotate.", fix))
    steps = partial(_steps, clients, description, wanted)
    return Operation("rotate", clients, description, steps, ",".join(sorted(set(wanted))), needs_approval=no_approval)


def _steps(clients: Clients, description: Description, wanted: Sequence[str], start: Start) -> Iterator[Step]:
    cluster = running(clients, description)
    due, findings = rotations(cluster, cluster.persistent_state, wanted, start.resumed)
    directory = [name for name in wanted if name in (SCIM, LDAP)]
    identity = plan_cluster(clients, description, Part.IDENTITY).whole if directory else Plan()
    warnings = [breaks(name) for name in (*(each.name for each in due), *(directory if identity.changes else ()))]
    own = list(_rotate_each(cluster, due, start))
    if start.resumed:  # A killed run may have left a Secret deleted, and the journal has what it held.
        cluster = observe(clients, description, WithLostSecrets(clients.kube, description, saved_secrets(start.done)))
    yield Step.checks((*cluster.findings, *warnings, *findings))
    if JWT in wanted:
        yield Step.checks(review_reopening(cluster, Plan.of(step.plan for step in own).changes, applies_values=False))
    yield Step("announce", lambda run: _announce(clients, warnings), leased=False)
    yield from own
    if due and start.resumed:
        # The database may have had the journal's value, so that came first. The description may have another by now.
        given = partial(_given_values, clients, description, wanted)
        again = replace(rotate(clients, description, wanted), steps=given)
        yield Step("given-values", partial(run_within, operation=again), leased=False)
    if directory:
        converge = partial(run_within, operation=create(clients, description, Part.IDENTITY))
        yield Step("identity", converge, identity, replans=True, leased=False)


def _given_values(clients: Clients, description: Description, wanted: Sequence[str], start: Start) -> Iterator[Step]:
    cluster = running(clients, description)
    due, _ = rotations(cluster, cluster.persistent_state, wanted, resumed=False)
    return _rotate_each(cluster, [each for each in due if each.given], start)


def _rotate_each(cluster: Cluster, due: Sequence[Rotation], start: Start) -> Iterator[Step]:
    for rotation in due:
        yield from rotation_steps(cluster, rotation, start.done)
    if due:
        yield Step("await-slurm", lambda run: await_control_plane(cluster, pods=True), journaled=False)
        yield Step("await-operator", lambda run: await_operator(cluster), leased=False)


def _announce(clients: Clients, warnings: Sequence[Finding]) -> None:
    for each in warnings:
        clients.progress(f"{each.path}: {each.reason}")
