"""The difference between a cluster's accounts and the wanted ones, as the user sees it."""

from collections.abc import Iterator

from ..._config.accounts.columns import Settings, joined
from ..._config.accounts.state import AccountingState, AssociationKey, LiveAccounts
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact
from .pruning import Pruning
from .writes import admin_level, coordinators

_Pair = tuple[str, str, Settings | None, Settings | None]


def differences(live: LiveAccounts, wanted: AccountingState, pruned: Pruning, namespace: str) -> tuple[Change, ...]:
    pairs = (*_listed(live, wanted), *_pruned(live.state, wanted, pruned))
    return tuple(_change(Ref("slurm", kind, name, namespace), old, new) for kind, name, old, new in pairs if old != new)


def _change(ref: Ref, old: Settings | None, new: Settings | None) -> Change:
    before, after = (None if each is None else {"name": ref.name, **each} for each in (old, new))
    if old is None:
        return Change(Action.CREATE, ref, before, after, Impact.NONE)
    if new is None:
        return Change(Action.DELETE, ref, before, after, Impact.DISRUPTIVE)
    differing = sorted(key for key in {**old, **new} if old.get(key) != new.get(key))
    return Change(Action.UPDATE, ref, before, after, Impact.NONE, f"changes {', '.join(differing)}")


def _kind(key: AssociationKey) -> str:
    return "SlurmAssociation" if key.user else "SlurmAccount"


def _given(**values: str) -> dict[str, str]:
    return {key: value for key, value in values.items() if value}


def _listed(live: LiveAccounts, wanted: AccountingState) -> Iterator[_Pair]:
    current = live.state
    for name, new in wanted.qos.items():
        remarks = wanted.qos_remarks[name]
        stored = {key: current.qos_remarks.get(name, {}).get(key, "") for key in remarks}
        yield "SlurmQos", name, {**current.qos[name], **stored} if name in current.qos else None, {**new, **remarks}
    for key, new in wanted.associations.items():
        old = current.associations.get(key)
        if not key.user:
            old_extras, new_extras = _account(live, wanted, key.account)
            old, new = None if old is None else {**old, **old_extras}, {**new, **new_extras}
        yield _kind(key), str(key), old, new
    for user, account in wanted.default_accounts.items():
        new = {"DefaultAccount": account, "AdminLevel": admin_level(live, wanted, user)}
        yield "SlurmUser", user, _user(current, user), new


def _account(live: LiveAccounts, wanted: AccountingState, name: str) -> tuple[Settings, Settings]:
    current, remarks = live.state, wanted.account_remarks[name]
    old, new = map(joined, coordinators(live, wanted, name))
    stored = {key: current.account_remarks.get(name, {}).get(key, "") for key in remarks}
    return (
        _given(Parent=current.parents.get(name, ""), Coordinators=old, **stored),
        _given(Parent=wanted.parents.get(name, ""), Coordinators=new, **remarks),
    )


def _user(current: AccountingState, user: str) -> Settings | None:
    if user not in current.default_accounts:
        return None
    return {"DefaultAccount": current.default_accounts[user], "AdminLevel": current.admin_levels[user]}


def _pruned(current: AccountingState, wanted: AccountingState, pruned: Pruning) -> Iterator[_Pair]:
    yield from ((_kind(key), str(key), current.associations[key], None) for key in pruned.associations)
    kept = current.associations.keys() - set(pruned.associations)
    staying = {key.user for key in kept} | wanted.default_accounts.keys()
    for user in sorted({key.user for key in pruned.associations} - staying):
        yield "SlurmUser", user, _user(current, user), None
    yield from (("SlurmQos", name, current.qos[name], None) for name in pruned.qos)
