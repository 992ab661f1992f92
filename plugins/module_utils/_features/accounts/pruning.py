"""What is not listed and can go, and the commands that delete it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..._config.accounts.columns import words
from ..._config.accounts.state import NORMAL, ROOT, AccountingState, AssociationKey, LiveAccounts
from ..._config.accounts.wanted import PATH, is_usable
from ..._core.findings import Finding, Id, warning
from ..._core.users import shown
from ..._core.wording import listed
from .commands import Command, Edit, add_user, batched, in_order, on_association, set_default_account


@dataclass(frozen=True)
class Pruning:
    associations: tuple[AssociationKey, ...] = ()
    qos: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    findings: tuple[Finding, ...] = ()


def pruning(live: LiveAccounts, wanted: AccountingState) -> Pruning:
    """What can be deleted once `wanted` has been written."""
    state = live.state.overlaid(wanted)
    unlisted = [
        key
        for key in live.state.associations
        if key not in wanted.associations and key != AssociationKey(ROOT) and key.user != ROOT
    ]
    busy, unusable = _busy(live, unlisted), {key for key in unlisted if not all(map(is_usable, filter(None, key)))}
    kept = state.associations.keys() - set(unlisted) | busy | unusable
    # A user's default account can go only with the user's last association.
    staying = {key.user for key in kept} - wanted.default_accounts.keys() - {""}
    kept |= {key for key in unlisted if key.user in staying and key.account == state.default_accounts.get(key.user)}
    kept |= {AssociationKey(above) for account in {key.account for key in kept} for above in state.lineage(account)}
    gone = [key for key in unlisted if key not in kept]
    spare_qos = [] if live.shared else sorted(live.state.qos.keys() - wanted.qos.keys() - {NORMAL})
    used = _qos_in_use(live, state, kept, wanted)
    gone_qos = [name for name in spare_qos if name not in used and is_usable(name)]
    commands = (
        *_delete_users(live, state, [key for key in gone if key.user], kept),
        *_delete_accounts(live, state, [key for key in gone if not key.user], kept),
        *batched(Edit("delete qos where name", name) for name in gone_qos),
    )
    spared = ["/".join(map(shown, filter(None, key))) for key in unlisted if key in kept]
    spared += [f"QoS {shown(name)}" for name in spare_qos if name not in gone_qos]
    return Pruning(tuple(gone), tuple(gone_qos), commands, (_spared(spared),) if spared else ())


def _busy(live: LiveAccounts, unlisted: list[AssociationKey]) -> set[AssociationKey]:
    users = {job.user for job in live.jobs}
    accounts = {job.account for job in live.jobs}
    # Where slurmctld's pod cannot name a job's owner, it may be anybody in the account.
    anybody = {job.account for job in live.jobs if job.user not in live.state.default_accounts}
    return {
        key
        for key in unlisted
        if (key.user in users or key.account in anybody if key.user else key.account in accounts)
    }


def _qos_in_use(
    live: LiveAccounts, state: AccountingState, kept: set[AssociationKey], wanted: AccountingState
) -> set[str]:
    """The QoS that must stay. slurmctld does not start while a partition names one that is gone."""
    named = {state.associations[key].get(setting, "") for key in kept for setting in ("QOS", "DefaultQOS")}
    named |= {state.qos[name].get("Preempt", "") for name in (NORMAL, *wanted.qos) if name in state.qos}
    unsigned = {name.lstrip("+-") for name in words(",".join(named))}
    return {*live.partition_qos, *(job.qos for job in live.jobs), *unsigned}


def _delete_users(
    live: LiveAccounts, state: AccountingState, gone: list[AssociationKey], kept: set[AssociationKey]
) -> Iterator[Command]:
    cluster = live.cluster
    accounts: dict[str, set[str]] = defaultdict(set)
    for key in kept:
        accounts[key.user].add(key.account)
    leaving = sorted({key.user for key in gone} - accounts.keys())
    yield from batched(Edit("delete user where name", user, f"cluster={cluster}") for user in leaving)
    single = [key for key in gone if key.user in accounts]
    # slurmdbd deletes no association in a user's default account, even where another partition's stays.
    # So the default moves for a moment, to root if the user has no other account.
    defaults = {key.user: key.account for key in single if key.account == state.default_accounts.get(key.user)}
    interim = {user: min(accounts[user] - {account}, default="") for user, account in defaults.items()}
    temporary = [
        AssociationKey(ROOT if defaults[user] != ROOT else min(state.parents, default=ROOT), user)
        for user, account in interim.items()
        if not account
    ]
    interim.update({key.user: key.account for key in temporary})
    yield from batched(add_user(cluster, key, key.user) for key in temporary if key not in state.associations)
    yield from batched(set_default_account(cluster, user, account) for user, account in interim.items())
    first = {key for key in single if key.account != interim.get(key.user)}
    yield from batched(on_association("delete", cluster, key) for key in single if key in first)
    yield from batched(set_default_account(cluster, user, account) for user, account in defaults.items())
    last = dict.fromkeys([*(key for key in single if key not in first), *temporary])
    yield from batched(on_association("delete", cluster, key) for key in last)


def _delete_accounts(
    live: LiveAccounts, state: AccountingState, gone: list[AssociationKey], kept: set[AssociationKey]
) -> Iterator[Command]:
    """The commands that delete accounts. With a cluster named, an account's name and remarks stay.

    Without, slurmdbd deletes all whose stored path is LIKE '%/NAME/%'. That takes a partition for an account of the
    same name, `_` for any character, and a path that a move left behind for the truth.
    """
    staying = "\n".join(live.paths.get(key, "") for key in kept)

    def edit(account: str) -> Edit:
        narrow = live.shared or re.search(f"/{re.escape(account).replace('_', '.')}/", staying)
        return Edit("delete account where name", account, f"cluster={live.cluster}" if narrow else "")

    return in_order((-state.depth(key), edit(key.account)) for key in gone)


def _spared(names: list[str]) -> Finding:
    reason = (
        "These are not listed, but stay, as root, a job or a partition needs them or their name cannot be "
        f"passed to sacctmgr: {listed(names)}."
    )
    return warning(Id.PRUNE_SPARED, f"{PATH}.prune", reason, "Run again when the jobs have ended, or list them.")
