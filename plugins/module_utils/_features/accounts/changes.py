"""The difference between a cluster's accounts and the wanted ones, as the user sees it."""

from collections.abc import Iterator

from ..._config.accounts.columns import Settings, joined
from ..._config.accounts.state import AccountingState, AssociationKey, LiveAccounts
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact
from .pruning import Pruning
from .writes import admin_level, coordinators


def differences(site: LiveAccounts, wanted: AccountingState, pruned: Pruning, namespace: str) -> tuple[Change, ...]:
    def change(kind: str, name: str, old: Settings | None, new: Settings | None) -> Change:
        action = Action.CREATE if old is None else Action.DELETE if new is None else Action.UPDATE
        before, after = (None if each is None else {"name": name, **each} for each in (old, new))
        differing = (
            [] if old is None or new is None else [key for key in {**old, **new} if old.get(key) != new.get(key)]
        )
        impact = Impact.DISRUPTIVE if new is None else Impact.NONE
        detail = f"changes {', '.join(sorted(differing))}" if differing else ""
        return Change(action, Ref("slurm", kind, name, namespace), before, after, impact, detail)

    pairs = (*_listed(site, wanted), *_pruned(site.state, wanted, pruned))
    return tuple(change(kind, name, old, new) for kind, name, old, new in pairs if old != new)


_Pair = tuple[str, str, Settings | None, Settings | None]


def _kind(key: AssociationKey) -> str:
    return "SlurmAssociation" if key.user else "SlurmAccount"


def _given(**values: str) -> dict[str, str]:
    return {key: value for key, value in values.items() if value}


def _listed(site: LiveAccounts, wanted: AccountingState) -> Iterator[_Pair]:
    live = site.state
    for name, new in wanted.qos.items():
        remarks = wanted.qos_remarks[name]
        held = {key: live.qos_remarks.get(name, {}).get(key, "") for key in remarks}
        yield "SlurmQos", name, {**live.qos[name], **held} if name in live.qos else None, {**new, **remarks}
    for key, new in wanted.associations.items():
        old = live.associations.get(key)
        if not key.user:
            old_extras, new_extras = _account(site, wanted, key.account)
            old, new = None if old is None else {**old, **old_extras}, {**new, **new_extras}
        yield _kind(key), str(key), old, new
    for user, account in wanted.default_accounts.items():
        new = {"DefaultAccount": account, "AdminLevel": admin_level(site, wanted, user)}
        yield "SlurmUser", user, _user(live, user), new


def _account(site: LiveAccounts, wanted: AccountingState, name: str) -> tuple[Settings, Settings]:
    live, remarks = site.state, wanted.account_remarks[name]
    old, new = map(joined, coordinators(site, wanted, name))
    held = {key: live.account_remarks.get(name, {}).get(key, "") for key in remarks}
    return (
        _given(Parent=live.parents.get(name, ""), Coordinators=old, **held),
        _given(Parent=wanted.parents.get(name, ""), Coordinators=new, **remarks),
    )


def _user(live: AccountingState, user: str) -> Settings | None:
    if user not in live.default_accounts:
        return None
    return {"DefaultAccount": live.default_accounts[user], "AdminLevel": live.admin_levels[user]}


def _pruned(live: AccountingState, wanted: AccountingState, pruned: Pruning) -> Iterator[_Pair]:
    yield from ((_kind(key), str(key), live.associations[key], None) for key in pruned.associations)
    staying = {key.user for key in live.associations.keys() - set(pruned.associations)} | wanted.default_accounts.keys()
    for user in sorted({key.user for key in pruned.associations} - staying):
        yield "SlurmUser", user, _user(live, user), None
    yield from (("SlurmQos", name, live.qos[name], None) for name in pruned.qos)
