"""The directory's part in a cluster's plan: checks before the first write, and proof and homes after the last."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..._clients.directory import Unreachable
from ..._model import wording
from ..._model.description.cluster import DESCRIPTION, Description
from ..._model.directory import faults
from ..._model.directory.access import denying, expired
from ..._model.directory.people import Directory, User, shown
from ..._model.findings import Failure, Finding, as_warning, note, warning
from ..._model.plan import Change, Impact, Plan
from ..._platforms import owned
from ..._platforms.interface import Daemon, Part
from ..cluster.stages import attempt
from ..cluster.survey import Survey
from . import guard, homes, proof
from .lookup import has_directory, listing, witness


@dataclass(frozen=True)
class PeoplePlan:
    """`homes` is a forecast. `finish` runs when Slurm works, and returns what it really did."""

    findings: tuple[Finding, ...] = ()
    homes: Plan = field(default_factory=Plan)
    finish: Callable[[], Plan] = Plan


Examined = tuple[Directory | None, list[Finding]]
"""The directory's listing, if there is one, and what is wrong with it."""


def with_expired_denied(survey: Survey) -> tuple[Survey, Examined | None]:
    """The survey with sshd refusing the accounts that have ended by now, and the listing if one was made for that."""
    description, access = survey.description, survey.desired.access
    if not access.denies_expired or not description.login.enabled:
        return survey, None
    listed, _ = examined = _examine(survey)
    if not listed:
        return survey, examined
    names = expired(listed, access.login_groups)
    desired = survey.platform.desired(denying(description, names), survey.live)
    if names and desired.files != survey.desired.files:
        reason = f"The login pods will refuse those whose accounts have ended: {wording.listed(map(shown, names))}."
        fix = "To let one in again, move the end date and run create."
        desired = replace(desired, findings=[*desired.findings, note("accounts-expired", faults.PATH, reason, fix)])
    return replace(survey, desired=desired), examined


def plan_people(
    survey: Survey,
    described: Description,
    before: Description | None,
    work: Plan,
    thorough: bool,
    examined: Examined | None = None,
) -> PeoplePlan:
    """`described` is the description with its Secrets unread, as `before` is."""
    description, running = survey.description, before if survey.installed else None
    if not has_directory(description.identity):
        return PeoplePlan(tuple(guard.check(survey, running, None)) if running else ())
    listed, found = examined or _examine(survey)
    # A pod that restarts rereads the credentials, and forgets the users whom it knew.
    at_risk = not listed and any(change.impact is Impact.RESTARTS for change in work.changes)
    if running and not (thorough or at_risk or _changes(survey, described, running, work.changes)):
        # The directory has a life of its own, and a fault in it should not stop work on something else.
        found = [as_warning(each) if each.consents else each for each in found]
    found += [*_advice(survey), *(guard.check(survey, running, listed) if running else ())]
    mounted = running is not None and _home_volume(running) == _home_volume(description)
    forecast = attempt(partial(_forecast, survey, listed, mounted))
    # A pod that gives no answer now may be what this run repairs.
    forecast = replace(forecast, findings=tuple(map(as_warning, forecast.findings)))
    homes_exist = bool(listed) and not (work.changes or forecast.changes or forecast.findings)
    return PeoplePlan(tuple(found), forecast, partial(_finish, survey, listed, homes_exist))


def _examine(survey: Survey) -> Examined:
    identity, access = survey.description.identity, survey.desired.access
    later = "It is checked from a pod when the cluster runs."
    try:
        listed = listing(survey)
    except Unreachable as failure:
        reason = f"{failure.findings[0].path} cannot be reached from here. {failure.findings[0].reason} {later}"
        fix = "For the full check, run from a machine that reaches it."
        return None, [note("directory-unreachable", faults.PATH, reason, fix)]
    except Failure as failure:
        # The cluster may trust or be trusted where this machine is not, so the user has the last word. A value that
        # cannot be read fails in the cluster too.
        return None, [
            each if each.id == "invalid-value" else replace(each, consents=(each.id,)) for each in failure.findings
        ]
    if not listed:
        return None, []
    login_groups = access.login_groups if survey.description.login.enabled else ()
    return listed, faults.review(listed, login_groups, (*identity.sudo_groups, *identity.groups))


def _changes(survey: Survey, described: Description, before: Description, changes: Sequence[Change]) -> bool:
    stages = (stage for stage in survey.desired.stages if stage.part is Part.IDENTITY)
    secrets = {owned.secret_ref(described, secret.name) for stage in stages for secret in stage.secrets}
    old, new = (DESCRIPTION.dump(each).get("identity") for each in (before, described))
    return old != new or before.login.groups != described.login.groups or any(each.ref in secrets for each in changes)


def _advice(survey: Survey) -> Iterator[Finding]:
    description, access = survey.description, survey.desired.access
    if not access.home_volume and description.login.enabled:
        reason = "There is no home volume, so users' files end with their login pod, and no job can read them."
        yield warning("no-home-volume", "slipway_storage.home", reason, "Give it a size, or name a claim.")
    if not access.everywhere and Daemon.REST in survey.desired.doors:
        reason = "slurmctld does not read the directory, so its users' jobs through slurmrestd may be held or refused."
        yield note("rest-without-directory", "slipway_rest", reason, "Have them submit from a login pod.")


def _home_volume(description: Description) -> object:
    home = description.storage.home
    return home.claim, bool(home.size), home.path


def _admitted(survey: Survey, listed: Directory | None) -> list[User]:
    groups = survey.desired.access.login_groups
    if listed:
        return listed.admitted(groups)
    pod = witness(survey) if groups and survey.desired.access.home_volume else None
    return pod.directory(groups).admitted(groups) if pod else []


def _forecast(survey: Survey, listed: Directory | None, mounted: bool) -> Plan:
    return homes.forecast(survey, _admitted(survey, listed), mounted) if listed or survey.installed else Plan()


def _finish(survey: Survey, listed: Directory | None, homes_exist: bool) -> Plan:
    proven = Plan(findings=tuple(proof.prove(survey, listed)))
    return proven if homes_exist else Plan.of([proven, attempt(lambda: homes.make(survey, _admitted(survey, listed)))])
