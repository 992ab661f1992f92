"""The commands that make and change what is listed, in an order that slurmdbd accepts at every step."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ..._config.accounts import columns
from ..._config.accounts.columns import Settings, assignments, joined
from ..._config.accounts.state import ROOT, AccountingState, AssociationKey, LiveAccounts
from .commands import Command, Edit, add_user, batched, in_order, on_association, quoted, set_default_account
from .tree import tree

_QOS_BUT_PREEMPT = {key: column for key, column in columns.QOS.items() if key != "Preempt"}
_ASSOCIATION_BUT_QOS = {key: column for key, column in columns.ASSOCIATION.items() if key not in ("QOS", "DefaultQOS")}


def writes(live: LiveAccounts, wanted: AccountingState, to_prune: Collection[AssociationKey] = ()) -> list[Command]:
    """The commands that make and change what is listed. Pruning deletes the associations `to_prune` afterwards."""
    before_moves, after_moves = _qos_access(live, _with_pruned(live, wanted, to_prune))
    return [
        *_qos(live, wanted),
        *before_moves,
        *tree(live, wanted),
        *after_moves,
        *_remarks(live, wanted),
        *_associations(live, wanted),
        *_users(live, wanted),
    ]


def _with_pruned(live: LiveAccounts, wanted: AccountingState, to_prune: Collection[AssociationKey]) -> AccountingState:
    """The wanted state, in which associations to prune inherit their QoS if their own would stop a change."""
    final = live.state.overlaid(wanted)
    if not any(final.lacks_default_qos(key) for key in to_prune):
        return wanted
    return replace(wanted, associations={**wanted.associations, **{key: {} for key in to_prune}})


def _new_remarks(current: Mapping[str, Settings], wanted: Mapping[str, Settings], name: str) -> Settings:
    return {key: text for key, text in wanted.get(name, {}).items() if current.get(name, {}).get(key) != text}


def _qos(live: LiveAccounts, wanted: AccountingState) -> Iterator[Command]:
    current, modify = live.state, "modify qos where name"
    settings = {
        name: f"{assignments(_QOS_BUT_PREEMPT, current.qos.get(name, {}), new)} "
        f"{quoted(_new_remarks(current.qos_remarks, wanted.qos_remarks, name))}".strip()
        for name, new in wanted.qos.items()
    }
    yield from batched(Edit("add qos name", name, text) for name, text in settings.items() if name not in current.qos)
    changed = {name: text for name, text in settings.items() if text and name in current.qos}
    yield from batched(Edit(modify, name, f"set {text}") for name, text in changed.items())
    # The old lists go first, or two QoS that swap places would preempt each other for a moment.
    lists = [(name, current.qos.get(name, {}).get("Preempt"), new.get("Preempt")) for name, new in wanted.qos.items()]
    yield from batched(Edit(modify, name, "set Preempt=") for name, old, new in lists if old and old != new)
    yield from batched(Edit(modify, name, f"set Preempt={new}") for name, old, new in lists if new and old != new)


def _remarks(live: LiveAccounts, wanted: AccountingState) -> Iterator[Command]:
    stored, described = live.state.account_remarks, wanted.account_remarks
    changed = {name: new for name in described if (new := _new_remarks(stored, described, name))}
    return batched(Edit("modify account where name", name, f"set {quoted(new)}") for name, new in changed.items())


def _existing(live: LiveAccounts, wanted: AccountingState) -> Iterator[tuple[AssociationKey, Settings, Settings]]:
    """The associations that exist once the tree is built."""
    for key, new in wanted.associations.items():
        old = live.state.associations.get(key, None if key.user else {})
        if old is not None:
            yield key, old, new


def _qos_access(live: LiveAccounts, wanted: AccountingState) -> tuple[list[Command], list[Command]]:
    """The QoS edits, ordered so that every association can use its default QoS after each, as slurmdbd demands.

    So the lists first grow to hold old and new, then the defaults change, then the lists shrink. Setting goes from
    the bottom and clearing from the top, so that nothing inherits a value that is neither its old nor its new one.
    A move is not checked, and can leave a state from which no step is taken, so the lists grow before the moves.
    """
    current, final = live.state, live.state.overlaid(wanted)
    moved = AccountingState(parents=final.parents, associations=current.associations)
    has_defaults = any("DefaultQOS" in each for state in (current, wanted) for each in state.associations.values())
    grow: list[tuple[int, Edit]] = []
    grow_new: list[tuple[int, Edit]] = []
    defaults, shrink = [], []

    def setting(key: AssociationKey, name: str, value: str) -> tuple[int, Edit]:
        edit = on_association("modify", live.cluster, key, f"set {name}={value or columns.ASSOCIATION[name].clear}")
        return -final.depth(key) if value else final.depth(key), edit

    for key, old, new in _existing(live, wanted):
        if old.get("DefaultQOS") != new.get("DefaultQOS"):
            defaults.append(setting(key, "DefaultQOS", new.get("DefaultQOS", "")))
        stored, goal = old.get("QOS", ""), new.get("QOS", "")
        if has_defaults and (stored != goal or moved.lacks_default_qos(key)):
            each = ({*state.allowed_qos(key), state.default_qos(key)} for state in (current, moved, final))
            stored = joined(filter(None, set().union(*each)))
            (grow if key in current.associations else grow_new).append(setting(key, "QOS", stored))
        if stored != goal:
            shrink.append(setting(key, "QOS", goal))
    return [*in_order(grow)], [*in_order(grow_new), *in_order(defaults), *in_order(shrink)]


def _associations(live: LiveAccounts, wanted: AccountingState) -> Iterator[Command]:
    yield from batched(
        on_association("modify", live.cluster, key, f"set {text}")
        for key, old, new in _existing(live, wanted)
        if (text := assignments(_ASSOCIATION_BUT_QOS, old, new))
    )
    additions = []
    for key, new in wanted.associations.items():
        if key.user and key not in live.state.associations:
            name, settings = wanted.spelling.get(key.user, key.user), assignments(columns.ASSOCIATION, {}, new)
            is_default = key.account == wanted.default_accounts[key.user]  # A new user's first account becomes that.
            additions.append((0 if is_default else 1, add_user(live.cluster, key, name, settings)))
    yield from in_order(additions)


def admin_level(live: LiveAccounts, wanted: AccountingState, user: str) -> str:
    """A user's wanted level. One that is not given is none, unless another cluster's description may have given it."""
    stored = live.state.admin_levels.get(user, "none")
    return wanted.admin_levels.get(user, stored if live.shared or user == ROOT else "none")


def coordinators(live: LiveAccounts, wanted: AccountingState, account: str) -> tuple[frozenset[str], frozenset[str]]:
    """The account's own coordinators, now and as they are to be. Those of an account above need no entry here."""
    current, nobody = live.state, frozenset[str]()
    old = current.coordinators.get(account, nobody) - current.coordinators.get(current.parents.get(account, ""), nobody)
    parents = [*wanted.lineage(account)][1:]
    above = nobody.union(*(wanted.coordinators.get(name, current.coordinators.get(name, nobody)) for name in parents))
    return old, (wanted.coordinators[account] - above) | (old if live.shared else old & above)


def _users(live: LiveAccounts, wanted: AccountingState) -> Iterator[Command]:
    current = live.state
    yield from batched(
        set_default_account(live.cluster, user, account)
        for user, account in wanted.default_accounts.items()
        if current.default_accounts.get(user, account) != account
    )
    yield from batched(
        Edit("modify user where name", user, f"set AdminLevel={level}")
        for user in wanted.default_accounts
        if (level := admin_level(live, wanted, user)) != current.admin_levels.get(user, "none")
    )
    for account in wanted.coordinators:
        old, new = coordinators(live, wanted, account)
        yield from batched(Edit("add coordinator names", user, f"account={account}") for user in sorted(new - old))
        yield from batched(Edit("delete coordinator names", user, f"account={account}") for user in sorted(old - new))
