"""The leg that changes where users come from: between SSSD and nsscache, or between LDAP and SCIM."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._model.description.cluster import DESCRIPTION, Description
from ..._model.directory.moving import PATH
from ..._model.findings import blocker
from ..._model.plan import Plan
from ..._platforms.interface import Part, Stage
from ..backup.take import back_up, foresee_backup
from ..cluster.describe import accept
from ..cluster.journal import Journal
from ..cluster.rereads import plan_rereads
from ..cluster.retire import Retirement
from ..cluster.roll_guard import guarding
from ..cluster.rolls import review_roll, rolling_groups
from ..cluster.stages import attempt, await_stage, plan_stages
from ..cluster.survey import Survey
from ..cluster.usable import await_usable
from ..identity.planning import plan_people, with_expired_denied
from . import identity_review as review
from .leg import OPERATION, Leg, LegPlan, Outcome, Passage, finish_undoing, undone_on_failure

_DOWNTIME = (
    "slurmctld and the login pods restart, which ends open sessions, and each worker restarts once it is idle. No job"
    " ends. Users may be unknown until the first read of the directory, which takes up to two minutes."
)
_WAY_BACK = (
    "Neither directory is written to, and the old credentials stay. If the pods do not know every user as compared, the"
    " run goes back by itself. Afterwards, describe the old source and migrate."
)
# What create would say of the same users from the pods alone.
_COMPARED = ("loses-access", "id-changes", "users-deactivated")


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
                summary, _DOWNTIME, _WAY_BACK, (), () if same else (blocker("migration-unfinished", PATH, reason, fix),)
            )
        old, new = passage.survey(passage.before), passage.survey(passage.after)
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


def _wants_backup(seen: Survey) -> bool:
    """SUNK's provisioning deletes Slurm users, and a backup has their associations."""
    settings = seen.description.backup
    return seen.description.upgrade.backup and bool(settings.folder or settings.s3)


def _back_up(passage: Passage) -> str:
    seen = passage.survey(passage.before)
    return back_up(seen, OPERATION) if _wants_backup(seen) else ""


def _stages(seen: Survey) -> list[Stage]:
    return [stage for stage in seen.desired.stages if stage.part in (Part.IDENTITY, Part.CLUSTER)]


def _plan_switch(seen: Survey) -> Plan:
    plan = plan_stages(seen, [replace(stage, waits=()) for stage in _stages(seen)])
    return Plan.of([plan, plan_rereads(seen, plan.changes)])


def _switch(passage: Passage, description: Description, outcome: Outcome) -> None:
    plan = _plan_switch(seen := with_expired_denied(passage.survey(description))[0])
    accept(description, plan.findings)
    with guarding(seen, bool(rolling_groups(seen, plan.changes)), Retirement(), OPERATION):
        plan.apply()
    outcome.changes += plan.changes


def _prove(passage: Passage, description: Description, outcome: Outcome) -> int:
    """The number of users compared. Workers are not waited for: their jobs may run for days."""
    seen = passage.survey(description)
    workers = {(group.ref.kind, group.ref.name) for group in seen.desired.workers}
    for stage in _stages(seen):
        waits = [target for target in stage.waits if (target.kind, target.name) not in workers]
        await_stage(seen.tools, replace(stage, waits=waits), description.timeout)
    seen = passage.survey(description)
    if not (directory := review.resolved(seen)):
        if description is passage.after:  # The way back must not depend on a directory that may be gone.
            outcome.findings += accept(description, [review.unreadable()])
        return 0
    outcome.findings += accept(description, review.compare_pods(seen, directory))
    return len(review.admitted(seen, directory))


def _finish(passage: Passage, description: Description, outcome: Outcome) -> None:
    seen = passage.survey(description)
    with guarding(seen, True, Retirement(), OPERATION):
        for stage in _stages(seen):
            await_stage(seen.tools, stage, description.timeout)
    usable = await_usable(seen)
    done = Plan.of([usable, plan_people(seen, description, description, Plan(), thorough=False).finish()])
    outcome.changes += done.changes
    outcome.findings += accept(description, done.findings)
