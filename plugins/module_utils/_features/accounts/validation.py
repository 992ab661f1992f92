"""Checks the wanted accounts against a running cluster, its jobs and its users."""

from collections.abc import Collection, Iterator

from ..._config.accounts.columns import tres_in
from ..._config.accounts.section import Accounts
from ..._config.accounts.state import AccountingState, AssociationKey, LiveAccounts
from ..._config.accounts.wanted import PATH
from ..._config.description.account_conf import ENFORCE, TRACKED
from ..._config.description.account_rules import qos_access
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.users import shown
from ..._core.wording import listed
from .tree import unlisted_temporary_moves

_ENFORCE_LATER = f"Run once with {PATH}.enforce: false, which makes the accounts and refuses nobody; then turn it on."


def check(live: LiveAccounts, wanted: AccountingState, pruned: Collection[AssociationKey]) -> Iterator[Finding]:
    state = live.state.overlaid(wanted)
    yield from qos_access(state, [key for key in state.associations if key not in pruned])
    yield from unlisted_temporary_moves(live, wanted, pruned)
    barred = {
        f"{shown(job.user)} ({shown(job.qos)})"
        for job in live.jobs
        if job.qos and (key := state.association_of(job)) and job.qos not in state.allowed_qos(key)
    }
    if barred:
        reason = f"These users have jobs in a QoS that they may no longer use: {listed(sorted(barred))}."
        fix = "Running jobs go on. Move each waiting one with 'scontrol update JobId=ID QOS=NAME'."
        yield warning(Id.JOB_LOSES_QOS, f"{PATH}.accounts", reason, fix)
    if wanted.spelling and not live.keeps_case:
        reason = f"Slurm stores these in lower case, and may not find them: {listed(sorted(wanted.spelling.values()))}."
        fix = "Set Parameters: PreserveCaseUser in slipway_database.conf before adding them, or use lower-case logins."
        yield warning(Id.USER_NAME_CASE, f"{PATH}.accounts", reason, fix)


def untracked(live: LiveAccounts, wanted: AccountingState) -> set[str]:
    """TRES that have limits, and that slurmdbd does not know."""
    return tres_in([*wanted.qos.values(), *wanted.associations.values()]) - live.tres


def unknown_tres(names: Collection[str]) -> Finding:
    reason = f"Slurm does not track {listed(sorted(names))}, so it takes no limit on that."
    fix = f"Run the create playbook, which sets {TRACKED}. If you set that key yourself, add the TRES to it."
    return blocker(Id.UNKNOWN_TRES, PATH, reason, fix)


def not_enforced() -> Finding:
    reason = f"Slurm stores the limits, but its {ENFORCE} does not hold jobs to them."
    fix = "Run the create playbook, which sets that key. If you set it yourself, add 'limits' and 'qos' to it."
    return warning(Id.LIMITS_NOT_ENFORCED, f"{PATH}.enforce", reason, fix)


def stranded_jobs(live: LiveAccounts) -> Iterator[Finding]:
    """The hazard for jobs with no association. Enforcement goes out with slurm.conf, before any is written."""
    if users := sorted({shown(job.user) for job in live.jobs if not live.state.association_of(job)}):
        reason = f"These users have jobs and no association, so Slurm would hold those that wait: {listed(users)}."
        yield hazard(Id.ENFORCEMENT_STRANDS_JOBS, f"{PATH}.enforce", reason, _ENFORCE_LATER)


def jobs_unknown(why: str) -> Finding:
    reason = f"Slurm cannot say whose jobs have no association: {why}."
    return hazard(Id.ENFORCEMENT_STRANDS_JOBS, f"{PATH}.enforce", reason, _ENFORCE_LATER)


def left_out(state: AccountingState, admitted: Collection[str], *, newly: bool) -> Iterator[Finding]:
    """The finding for users who can log in and not submit. It is a hazard where they can submit today."""
    if names := sorted(shown(name) for name in admitted if name.lower() not in state.default_accounts):
        reason = f"These users can log in but are in no account, so Slurm refuses their jobs: {listed(names)}."
        fix = "Add them, or a group of theirs, to an account."
        yield (hazard if newly else warning)(Id.USERS_WITHOUT_ACCOUNT, f"{PATH}.accounts", reason, fix)


def provisioning(section: Accounts, groups: Collection[str] | None, switch: bool) -> Iterator[Finding]:
    """Findings where the platform's user provisioning, which keeps the members of `groups`, undoes the section."""
    if groups is None:
        return
    others = [each.name for account in section.accounts for each in account.users if each.name.lower() != "root"]
    others += [f"the members of {shown(name)}" for name in section.groups if name not in groups]
    fix = (
        "Set slipway_identity.provision_users: false, which turns that provisioning off, and run the create playbook."
        if switch
        else "This platform has no switch for it: ask its provider to turn off slurmUserProvisioning, or give accounts "
        "only to login groups, without prune."
    )
    # With no switch, only the user can know that the provider has turned it off.
    make = blocker if switch else hazard
    if section.prune:
        reason = "The platform's user provisioning would put back, every minute, the associations that prune deletes."
        yield make(Id.SUNK_PROVISIONS_USERS, f"{PATH}.prune", reason, fix)
    elif others:
        reason = (
            f"Every minute the platform deletes the Slurm users who are not in {listed(map(shown, groups))}, "
            f"which may include {listed(dict.fromkeys(others))}."
        )
        yield make(Id.SUNK_PROVISIONS_USERS, f"{PATH}.accounts", reason, fix)
