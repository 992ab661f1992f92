"""The directory's part in a cluster's plan: checks before the first write, and a wait and homes after the last."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..._cluster.context import Cluster
from ..._cluster.planning.stages import try_plan
from ..._config.description.cluster import DESCRIPTION, Description
from ..._core import wording
from ..._core.findings import Failure, Finding, Id, as_warning, hazard, note, warning
from ..._core.plan import Change, Impact, Plan
from ..._core.users import Directory, User, shown
from ..._platforms.base import owned
from ..._platforms.base.access import denying, expired
from ..._platforms.base.interface import Daemon, Part
from . import faults, guard, homes, user_wait
from .client import DirectoryUnreachable, InvalidSetting
from .lookup import has_directory, listing, lookup_pod


@dataclass(frozen=True)
class UsersPlan:
    """The users' part of a plan. `homes` is a preview; `finish` runs when Slurm works, and returns what it did."""

    findings: tuple[Finding, ...] = ()
    homes: Plan = field(default_factory=Plan)
    finish: Callable[[], Plan] = Plan


Examined = tuple[Directory | None, list[Finding]]
"""The directory's listing, if there is one, and what is wrong with it."""


def with_expired_denied(cluster: Cluster) -> tuple[Cluster, Examined | None]:
    """The cluster with sshd refusing the accounts that have ended by now, and the listing if one was made for that."""
    description, access = cluster.description, cluster.desired.access
    if not access.denies_expired or not description.login.enabled:
        return cluster, None
    listed, _ = examined = _examine(cluster)
    if not listed:
        return cluster, examined
    names = expired(listed, access.login_groups)
    desired = cluster.platform.desired(denying(description, names), cluster.live)
    if names and desired.files != cluster.desired.files:
        reason = f"The login pods will refuse those whose accounts have ended: {wording.listed(map(shown, names))}."
        fix = "To let one in again, move the end date and run create."
        desired = replace(desired, findings=[*desired.findings, note(Id.ACCOUNTS_EXPIRED, faults.PATH, reason, fix)])
    return replace(cluster, desired=desired), examined


def plan_users(
    cluster: Cluster,
    described: Description,
    before: Description | None,
    work: Plan,
    thorough: bool,
    examined: Examined | None = None,
    *,
    compare_users: bool = True,
) -> UsersPlan:
    """The findings about users, and the homes to make.

    `described` is the description with its Secrets unread, as `before` is. A caller that compares the old users with
    the new itself turns `compare_users` off.
    """
    description, running = cluster.description, before if cluster.installed else None
    if not has_directory(description.identity):
        return UsersPlan(tuple(guard.check(cluster, running, None, compare_users)) if running else ())
    listed, found = examined or _examine(cluster)
    # A pod that restarts rereads the credentials, and forgets the users whom it knew.
    at_risk = not listed and any(change.impact is Impact.RESTARTS for change in work.changes)
    if running and not (thorough or at_risk or _changes(cluster, described, running, work.changes)):
        # The directory has a life of its own, and a fault in it should not stop work on something else.
        found = [as_warning(each) if each.allow_keys else each for each in found]
    found += [*_advice(cluster), *(guard.check(cluster, running, listed, compare_users) if running else ())]
    mounted = running is not None and _home_volume(running) == _home_volume(description)
    preview = try_plan(partial(_preview, cluster, listed, mounted))
    # A pod that gives no answer now may be what this run repairs.
    preview = replace(preview, findings=tuple(map(as_warning, preview.findings)))
    homes_exist = bool(listed) and not (work.changes or preview.changes or preview.findings)
    return UsersPlan(tuple(found), preview, partial(_finish, cluster, listed, homes_exist))


def _examine(cluster: Cluster) -> Examined:
    identity, access = cluster.description.identity, cluster.desired.access
    later = "It is checked from a pod when the cluster runs."
    try:
        listed = listing(cluster)
    except DirectoryUnreachable as failure:
        reason = f"{failure.where} cannot be reached from here. No connection could be made: {failure.why}. {later}"
        fix = "For the full check, run from a machine that reaches it."
        return None, [note(Id.DIRECTORY_UNREACHABLE, faults.PATH, reason, fix)]
    except InvalidSetting as failure:
        return None, list(failure.findings)
    except Failure as failure:
        # The cluster may trust or be trusted where this machine is not, so the user has the last word.
        return None, [hazard(each.id, each.path, each.reason, each.fix) for each in failure.findings]
    if not listed:
        return None, []
    login_groups = access.login_groups if cluster.description.login.enabled else ()
    return listed, faults.review(listed, login_groups, (*identity.sudo_groups, *identity.groups))


def _changes(cluster: Cluster, described: Description, before: Description, changes: Sequence[Change]) -> bool:
    stages = (stage for stage in cluster.desired.stages if stage.part is Part.IDENTITY)
    secrets = {owned.secret_ref(described, secret.name) for stage in stages for secret in stage.secrets}
    old, new = (DESCRIPTION.dump(each).get("identity") for each in (before, described))
    return old != new or before.login.groups != described.login.groups or any(each.ref in secrets for each in changes)


def _advice(cluster: Cluster) -> Iterator[Finding]:
    description, access = cluster.description, cluster.desired.access
    if not access.home_volume and description.login.enabled:
        reason = "There is no home volume, so users' files end with their login pod, and no job can read them."
        yield warning(Id.NO_HOME_VOLUME, "slipway_storage.home", reason, "Give it a size, or name a claim.")
    if not access.everywhere and Daemon.REST in cluster.desired.exec_targets:
        reason = "slurmctld does not read the directory, so its users' jobs through slurmrestd may be held or refused."
        yield note(Id.REST_WITHOUT_DIRECTORY, "slipway_rest", reason, "Have them submit from a login pod.")


def _home_volume(description: Description) -> object:
    home = description.storage.home
    return home.claim, bool(home.size), home.path


def _admitted(cluster: Cluster, listed: Directory | None) -> list[User]:
    groups = cluster.desired.access.login_groups
    if listed:
        return listed.admitted(groups)
    pod = lookup_pod(cluster) if groups and cluster.desired.access.home_volume else None
    return pod.directory(groups).admitted(groups) if pod else []


def _preview(cluster: Cluster, listed: Directory | None, mounted: bool) -> Plan:
    return homes.plan(cluster, _admitted(cluster, listed), mounted=mounted) if listed or cluster.installed else Plan()


def _finish(cluster: Cluster, listed: Directory | None, homes_exist: bool) -> Plan:
    resolved = Plan(findings=tuple(user_wait.wait_for_users(cluster, listed)))
    if homes_exist:
        return resolved
    return Plan.of([resolved, try_plan(lambda: homes.plan(cluster, _admitted(cluster, listed), make=True))])
