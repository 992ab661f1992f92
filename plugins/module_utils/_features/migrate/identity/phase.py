"""The leg that changes where users come from: between SSSD and nsscache, or between LDAP and SCIM."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...._cluster.context import Cluster
from ...._cluster.description import accept
from ...._cluster.nodes.roll_guard import guarding
from ...._cluster.nodes.scale_in import Retirement
from ...._cluster.nodes.usable import await_usable
from ...._cluster.planning.credential_restarts import plan_credential_restarts
from ...._cluster.planning.rolls import review_roll, rolling_groups
from ...._cluster.planning.stages import attempt, await_stage, plan_stages
from ...._config.description.cluster import DESCRIPTION, Description
from ...._core.findings import Id, blocker
from ...._core.plan import Plan
from ...._engine.journal import Journal
from ...._platforms.base.interface import Part, Stage
from ...backup.take import back_up, foresee_backup
from ...identity.planning import plan_people, with_expired_denied
from ..phase import OPERATION, Leg, LegPlan, Outcome, Passage, finish_undoing, undone_on_failure
from . import review
from .comparison import PATH

_DOWNTIME = (
    "slurmctld and the login pods restart, which ends open sessions, and each worker restarts once it is idle. No job"
    " ends. Users may be unknown until the first read of the directory, which takes up to two minutes."
)
_WAY_BACK = (
    "Neither directory is written to, and the old credentials stay. If the pods do not know every user as compared, the"
    " run goes back by itself. Afterwards, describe the old source and migrate."
)
# What create would say of the same users from the pods alone.
_COMPARED = (Id.LOSES_ACCESS, Id.ID_CHANGES, Id.USERS_DEACTIVATED)


def _source(description: Description) -> str:
    identity = description.identity
    kind = "SCIM" if identity.scim else "LDAP" if identity.ldap else ""
    return kind and f"{kind} through {'nsscache' if identity.scim or identity.provider == 'nsscache' else 'SSSD'}"


def _settings(description: Description) -> object:
    """Without credentials, which may be corrected halfway."""
    return DESCRIPTION.dump(description).get("identity")


class IdentityLeg(Leg):
    def needed(self, before: Description, after: Description) -> bool:
        return bool(_source(before) and _source(after)) and _source(before) != _source(after)

    def plan(self, passage: Passage) -> LegPlan:
        summary = f"the users from {_source(passage.before)} to {_source(passage.after)}"
        if passage.done and "compare" in passage.done:
            reason = "The users were compared for other settings than these, and the move has not finished."
            fix = "Put slipway_identity back, or run with -e slipway_migrate_action=back."
            same = passage.done["compare"] == _settings(passage.after)
            return LegPlan(
                summary,
                _DOWNTIME,
                _WAY_BACK,
                (),
                () if same else (blocker(Id.MIGRATION_UNFINISHED, PATH, reason, fix),),
            )
        old, new = passage.observe(passage.before), passage.observe(passage.after)
        work = attempt(partial(_plan_switch, new)) if passage.is_next else Plan()
        people = plan_people(new, passage.after, passage.before, work, thorough=True)
        findings = (
            *new.findings,
            *work.findings,
            *review_roll(new, work.changes),
            *(each for each in people.findings if each.id not in _COMPARED),
            *attempt(lambda: Plan(findings=tuple(review.compare_directories(old, new)))).findings,
            *(foresee_backup(old) if _wants_backup(old) else ()),
        )
        return LegPlan(summary, _DOWNTIME, _WAY_BACK, work.changes, findings)

    def run(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        back = partial(self.back, passage, journal, outcome)
        if journal.done("back-begin"):
            finish_undoing(journal, back, PATH)
        # The plan that came just before this has compared the directories.
        journal.step("compare", partial(_settings, passage.after), harmless=True)
        outcome.backup = journal.step("backup", partial(_back_up, passage), harmless=True)
        now = f"The cluster has its users from {_source(passage.before)} again."
        with undone_on_failure(journal, back, PATH, lambda: now):
            journal.step("switch", partial(_switch, passage, passage.after, outcome))
            outcome.facts["users"] = journal.step("prove", partial(_prove, passage, passage.after, outcome))
        journal.step("workers", partial(_finish, passage, passage.after, outcome))

    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        journal.step("back-begin", lambda: None)
        journal.step("back-switch", partial(_switch, passage, passage.before, outcome))
        journal.step("back-prove", partial(_prove, passage, passage.before, outcome))
        journal.step("back-workers", partial(_finish, passage, passage.before, outcome))


def _wants_backup(cluster: Cluster) -> bool:
    """SUNK's provisioning deletes Slurm users, and a backup has their associations."""
    settings = cluster.description.backup
    return cluster.description.upgrade.backup and bool(settings.folder or settings.s3)


def _back_up(passage: Passage) -> str:
    cluster = passage.observe(passage.before)
    return back_up(cluster, OPERATION) if _wants_backup(cluster) else ""


def _stages(cluster: Cluster) -> list[Stage]:
    return [stage for stage in cluster.desired.stages if stage.part in (Part.IDENTITY, Part.CLUSTER)]


def _plan_switch(cluster: Cluster) -> Plan:
    plan = plan_stages(cluster, [replace(stage, waits=()) for stage in _stages(cluster)])
    return Plan.of([plan, plan_credential_restarts(cluster, plan.changes)])


def _switch(passage: Passage, description: Description, outcome: Outcome) -> None:
    plan = _plan_switch(cluster := with_expired_denied(passage.observe(description))[0])
    accept(description, plan.findings)
    with guarding(cluster, bool(rolling_groups(cluster, plan.changes)), Retirement(), OPERATION):
        plan.apply()
    outcome.changes += plan.changes


def _prove(passage: Passage, description: Description, outcome: Outcome) -> int:
    """The number of users compared. Workers are not waited for: their jobs may run for days."""
    cluster = passage.observe(description)
    workers = {(group.ref.kind, group.ref.name) for group in cluster.desired.workers}
    for stage in _stages(cluster):
        waits = [target for target in stage.waits if (target.kind, target.name) not in workers]
        await_stage(cluster.clients, replace(stage, waits=waits), description.timeout)
    cluster = passage.observe(description)
    if not (directory := review.resolved(cluster)):
        if description is passage.after:  # The way back must not depend on a directory that may be gone.
            outcome.findings += accept(description, [review.unreadable()])
        return 0
    outcome.findings += accept(description, review.compare_pods(cluster, directory))
    return len(review.admitted(cluster, directory))


def _finish(passage: Passage, description: Description, outcome: Outcome) -> None:
    cluster = passage.observe(description)
    with guarding(cluster, True, Retirement(), OPERATION):
        for stage in _stages(cluster):
            await_stage(cluster.clients, stage, description.timeout)
    usable = await_usable(cluster)
    done = Plan.of([usable, plan_people(cluster, description, description, Plan(), thorough=False).finish()])
    outcome.changes += done.changes
    outcome.findings += accept(description, done.findings)
