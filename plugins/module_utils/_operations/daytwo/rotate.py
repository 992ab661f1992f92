"""One run of `rotate`: what it breaks, and then each credential in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..._model.description.cluster import Description
from ..._model.findings import Failure, blocker, blockers
from ..._model.plan import Plan
from ..._model.readiness import rolled_out
from ..._platforms.interface import Daemon, Part
from ..cluster.converge import converge, settled
from ..cluster.journal import journaled, obstacles, unfinished
from ..cluster.operator_status import await_operator
from ..cluster.partition_states import review_reopening
from ..cluster.planning import plan_cluster
from ..cluster.polling import until
from ..cluster.survey import Survey
from ..cluster.tools import Tools
from ..upgrade.gates import silence
from .credentials import CHOICES, JWT, LDAP, SCIM, Rotation, breaks, rotate, rotations
from .running import running


def rotate_credentials(tools: Tools, description: Description, wanted: Sequence[str]) -> Plan:
    if not wanted or not set(wanted) <= set(CHOICES):
        fix = f"List what to replace: {', '.join(CHOICES)}."
        raise Failure(blocker("invalid-value", "slipway_rotate", "This does not say what to rotate.", fix))
    seen, goal = running(tools, description), ",".join(sorted(set(wanted)))
    halfway = obstacles(tools, description, "rotate", goal)
    resumed = not halfway and unfinished(tools, description) is not None
    due, own = rotations(seen, seen.platform.holdings(seen.description, seen.live), wanted, resumed)
    directory = [name for name in wanted if name in (SCIM, LDAP)]
    identity = plan_cluster(tools, description, Part.IDENTITY).whole if directory else Plan()
    warnings = [breaks(name) for name in (*(each.name for each in due), *(directory if identity.changes else ()))]
    # A killed run may have left a Secret deleted, and the journal has what it held.
    faults = [each for each in seen.findings if not (resumed and each.id == "secret-missing")]
    faults += review_reopening(seen, own.changes, applies_values=False) if JWT in wanted else ()
    plan = settled(description, Plan.of([Plan(findings=(*halfway, *faults, *warnings)), own, identity]))
    if tools.check_mode or blockers(plan.findings):
        return plan
    for each in warnings:
        tools.progress(f"{each.path}: {each.reason}")
    _carry_out(seen, goal, due)
    if due and resumed:
        # The database may have had the journal's value, so that came first. The description may have another by now.
        seen = running(tools, description)
        due, _ = rotations(seen, seen.platform.holdings(seen.description, seen.live), wanted, resumed=False)
        _carry_out(seen, goal, [each for each in due if each.given])
    if directory:
        plan = Plan.of([plan, replace(converge(tools, description, Part.IDENTITY), changes=())])
    return plan


def _carry_out(seen: Survey, goal: str, due: Sequence[Rotation]) -> None:
    if due:
        with journaled(seen.tools, seen.description, "rotate", goal) as journal:
            for rotation in due:
                rotate(seen, journal, rotation)
            until(seen.tools, seen.description, "Slurm", partial(_silence, seen))
        await_operator(seen)


def _silence(seen: Survey) -> str | None:
    """Of what runs, not of the description, which may have changes that nobody has applied."""
    for daemon in (Daemon.ACCOUNTING, Daemon.CONTROLLER, Daemon.REST):
        if door := seen.desired.doors.get(daemon):
            pods = seen.tools.kube.list("v1", "Pod", seen.description.namespace, door.pods)
            if not pods or any(map(rolled_out, pods)):
                return f"{daemon} is not ready"
    return silence(seen)
