"""The phase that changes where users come from: between SSSD and nsscache, or between LDAP and SCIM."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...._cluster.context import Cluster
from ...._cluster.planning.credential_restarts import plan_credential_restarts
from ...._cluster.planning.rolls import review_roll
from ...._cluster.planning.stages import plan_stages, try_plan
from ...._cluster.waiting import await_stage
from ...._config.description.cluster import DESCRIPTION, Description
from ...._core.findings import Id, blocker
from ...._core.plan import Plan
from ...._core.tree import dig
from ...._engine.operation import Result, Step
from ...._engine.run import Run
from ...._platforms.base.interface import Part, Stage
from ...backup.writing import back_up, review_backup_and_gaps
from ...identity.planning import plan_users, with_expired_denied
from .. import phase
from ..phase import BACKUP, OPERATION, Phase, PhaseContext, PhasePlan, automatic_rollback, backup_is_configured
from . import review
from .comparison import PATH

_COMPARE, _CHECK = "compare", "prove"
_DOWNTIME = (
    "slurmctld and the login pods restart, which ends open sessions, and each worker restarts once it is idle. No job"
    " ends. Users may be unknown until the first read of the directory, which takes up to two minutes."
)
_ROLLBACK = (
    "Neither directory is written to, and the old credentials stay. If the pods do not know every user as compared, the"
    " run rolls back by itself. Afterwards, describe the old source and migrate."
)


def _source(description: Description) -> str:
    identity = description.identity
    kind = "SCIM" if identity.scim else "LDAP" if identity.ldap else ""
    return kind and f"{kind} through {'nsscache' if identity.scim or identity.provider == 'nsscache' else 'SSSD'}"


def _settings(description: Description) -> object:
    """The identity settings without credentials, which may be corrected halfway."""
    return DESCRIPTION.dump(description).get("identity")


class IdentityPhase(Phase):
    def needed(self, before: Description, after: Description) -> bool:
        return bool(_source(before) and _source(after)) and _source(before) != _source(after)

    def plan(self, context: PhaseContext) -> PhasePlan:
        before, after = context.before, context.after
        compared = context.done and _COMPARE in context.done
        checked = _review_resumed(context) if compared else _review(context)
        state = f"The cluster has its users from {_source(before)} again."
        rollback = automatic_rollback(self.rollback_steps(context), PATH, lambda run: state)
        steps = [
            Step(_COMPARE, lambda run: _settings(after), Plan(findings=checked.findings), harmless=True),
            Step(BACKUP, lambda run: _back_up(context.old()), harmless=True),
            Step("switch", partial(_switch, context.new), Plan(checked.changes), replans=True, rollback=rollback),
            Step(_CHECK, partial(check_users, context.new), rollback=rollback),
            Step("workers", partial(_finish, context.new, after)),
        ]
        return PhasePlan(f"the users from {_source(before)} to {_source(after)}", _DOWNTIME, _ROLLBACK, steps)

    def facts(self, result: Result) -> dict[str, Any]:
        return {"users": result.saved[_CHECK]} if _CHECK in result.saved else {}

    def rollback_steps(self, context: PhaseContext) -> list[Step]:
        return [
            Step("back-begin"),
            Step("back-switch", partial(_switch, context.old)),
            # A rollback must not depend on a directory that may be gone.
            Step("back-prove", partial(check_users, context.old, needs_directory=False)),
            Step("back-workers", partial(_finish, context.old, context.before)),
        ]


def _review(context: PhaseContext) -> Plan:
    """The switch, and the comparison of both directories."""
    old, new = context.old(), context.new()
    work = try_plan(partial(_plan_switch, new)) if context.is_next else Plan()
    users = plan_users(new, context.after, context.before, work, thorough=True, compare_users=False)
    findings = (
        *new.findings,
        *work.findings,
        *review_roll(new, work.changes),
        *users.findings,
        *try_plan(lambda: Plan(findings=tuple(review.compare_directories(old, new)))).findings,
        *(review_backup_and_gaps(old) if backup_is_configured(old.description) else ()),
    )
    return Plan(work.changes, findings)


def _review_resumed(context: PhaseContext) -> Plan:
    if dig(context.done, _COMPARE) == _settings(context.after):
        return Plan()
    reason = "The users were compared for other settings than these, and the move has not finished."
    fix = "Put slipway_identity back, or run with -e slipway_migrate_action=back."
    return Plan(findings=(blocker(Id.MIGRATION_UNFINISHED, PATH, reason, fix),))


def _back_up(cluster: Cluster) -> str:
    """Backs up the associations, as a platform's provisioning may delete Slurm users."""
    return back_up(cluster, OPERATION) if backup_is_configured(cluster.description) else ""


def _stages(cluster: Cluster) -> list[Stage]:
    return [stage for stage in cluster.desired.stages if stage.part in (Part.IDENTITY, Part.CLUSTER)]


def _plan_switch(cluster: Cluster) -> Plan:
    plan = plan_stages(cluster, [replace(stage, waits=()) for stage in _stages(cluster)])
    return Plan.of([plan, plan_credential_restarts(cluster, plan.changes)])


def _switch(observe: Callable[[], Cluster], run: Run) -> None:
    cluster, _ = with_expired_denied(observe())
    phase.apply_with_roll(cluster, _plan_switch(cluster), run)


def check_users(observe: Callable[[], Cluster], run: Run, *, needs_directory: bool = True) -> int:
    """Compares the pods' users with the directory's, and returns their number."""
    cluster = observe()
    # Workers are not waited for: their jobs may run for days.
    workers = {(group.ref.kind, group.ref.name) for group in cluster.desired.workers}
    for stage in _stages(cluster):
        waits = [target for target in stage.waits if (target.kind, target.name) not in workers]
        await_stage(cluster.clients, replace(stage, waits=waits), cluster.description.timeout)
    if not (directory := review.resolved(cluster := observe())):
        run.accept([review.unreadable()] if needs_directory else [])
        return 0
    run.accept(review.compare_pods(cluster, directory))
    return len(review.admitted(cluster, directory))


def _finish(observe: Callable[[], Cluster], description: Description, run: Run) -> None:
    cluster = observe()
    usable = phase.await_roll(cluster, _stages(cluster))
    done = Plan.of([usable, plan_users(cluster, description, description, Plan(), thorough=False).finish()])
    run.changed(done.changes)
    run.accept(done.findings)
