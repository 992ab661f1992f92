"""The accounting state that the accounts section and its groups' members ask for."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.users import shown
from ..._core.wording import listed
from . import columns
from .columns import Settings, spelt
from .section import Account, AccountMember, Accounts, AssociationSettings, Qos
from .state import NORMAL, ROOT, AccountingState, AssociationKey
from .types import NAME_FORM, NAME_PATTERN

PATH = "slipway_accounts"
Members = Mapping[str, Sequence[str]]
"""Login names by group."""


def wanted_state(section: Accounts, members: Members) -> tuple[AccountingState, list[Finding]]:
    usable = {group: [name for name in names if is_usable(name)] for group, names in members.items()}
    associations: dict[AssociationKey, Settings] = {}
    defaults: dict[str, str] = {}
    spelling = {}
    for account in section.accounts:
        # Root has nothing to inherit a list from, and with none nobody could submit.
        fallback = {"QOS": NORMAL} if account.name == ROOT else {}
        associations[AssociationKey(account.name)] = {**fallback, **_association(account)}
        for name, entry, settings in _account_users(account, usable):
            user = name.lower()
            defaults.setdefault(user, ROOT if user == ROOT else account.name)
            if user != name:
                spelling[user] = name
            for partition in entry.partitions or ("",):
                associations.setdefault(AssociationKey(account.name, user, partition), settings)
    known = {ROOT, *defaults}
    memberships = {(ROOT, ROOT), *((key.account, key.user) for key in associations)}
    options = {each.name.lower(): each for each in section.users}
    chosen = {user: each.default_account for user, each in options.items() if each.default_account}
    state = AccountingState(
        qos={each.name: _qos(each) for each in section.qos},
        qos_remarks={each.name: _given(Description=each.description) for each in section.qos},
        parents={each.name: each.parent for each in section.accounts if each.name != ROOT},
        account_remarks={
            each.name: _given(Description=each.description, Organization=each.organization) for each in section.accounts
        },
        coordinators={
            each.name: frozenset(known.intersection(map(str.lower, each.coordinators))) for each in section.accounts
        },
        associations=associations,
        default_accounts=defaults
        | {user: account for user, account in chosen.items() if (account, user) in memberships},
        admin_levels={user: each.admin_level for user, each in options.items() if each.admin_level and user in known},
        spelling=spelling,
    )
    return state, [*_unusable(members), *_unknown_users(section, known, memberships)]


def is_usable(name: str) -> bool:
    return bool(re.fullmatch(NAME_PATTERN, name))


def _account_users(account: Account, members: Members) -> Iterator[tuple[str, AccountMember, Settings]]:
    for user in account.users:
        yield user.name, user, _association(user)
    # Also for other partitions: a group's entry for all of them would undo a user's entry for one.
    named = {user.name.lower() for user in account.users}
    for group in account.groups:
        settings = _association(group)
        yield from ((name, group, settings) for name in members.get(group.name, ()) if name.lower() not in named)


def _given(**values: object) -> dict[str, str]:
    texts = {key: ",".join(value) if isinstance(value, tuple) else value for key, value in values.items()}
    return {key: str(value) for key, value in texts.items() if value not in (None, "")}


def _association(entry: AssociationSettings) -> Settings:
    own = _given(Fairshare=entry.fairshare, Priority=entry.priority, QOS=entry.qos, DefaultQOS=entry.default_qos)
    return {**spelt(columns.ASSOCIATION, own.items()), **entry.limits}


def _qos(qos: Qos) -> Settings:
    own = _given(
        Priority=qos.priority,
        Flags=qos.flags,
        Preempt=qos.preempt,
        PreemptMode=qos.preempt_mode,
        PreemptExemptTime=qos.preempt_exempt_time,
        GraceTime=qos.grace_time,
        UsageFactor=qos.usage_factor,
        UsageThreshold=qos.usage_threshold,
        LimitFactor=qos.limit_factor,
    )
    return {**spelt(columns.QOS, own.items()), **qos.limits}


def _unusable(members: Members) -> Iterator[Finding]:
    for group, names in members.items():
        if refused := [shown(name) for name in names if not is_usable(name)]:
            reason = (
                f"Slurm cannot safely hold these members of {shown(group)}, so they get no account: {listed(refused)}."
            )
            yield warning(Id.SLURM_NAME_UNUSABLE, f"{PATH}.accounts", reason, f"Give each {NAME_FORM}.")


def _unknown_users(section: Accounts, known: set[str], memberships: set[tuple[str, str]]) -> Iterator[Finding]:
    # Somebody who leaves a group must not stop the run that takes their access away.
    finding = warning if section.groups else blocker
    fix = "Add the user to the account's users or to one of its groups, or remove this entry."
    for index, account in enumerate(section.accounts):
        if unknown := [name for name in account.coordinators if name.lower() not in known]:
            reason = f"A coordinator must be a user of some account, and these are not: {listed(unknown)}."
            yield finding(Id.USER_WITHOUT_ACCOUNT, f"{PATH}.accounts[{index}].coordinators", reason, fix)
    for index, user in enumerate(section.users):
        path = f"{PATH}.users[{index}]"
        if user.name.lower() not in known:
            yield finding(Id.USER_WITHOUT_ACCOUNT, f"{path}.name", f"{user.name} is in no account.", fix)
        elif user.default_account and (user.default_account, user.name.lower()) not in memberships:
            reason = f"{user.name} is not a user of {user.default_account}."
            yield finding(Id.USER_WITHOUT_ACCOUNT, f"{path}.default_account", reason, fix)
