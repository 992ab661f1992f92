"""When slurmctld must read the accounts anew.

It keeps a copy of each user's inherited limits. A move leaves that copy as it was, and before 25.05.1 so does a
change two levels above the user, so the new limit is stored and not enforced.
"""

from collections.abc import Iterable

from ..._config.accounts.columns import ASSOCIATION, Settings
from ..._config.accounts.state import AccountingState, AssociationKey, LiveAccounts
from ..._config.accounts.wanted import PATH
from ..._config.description.account_conf import value_of
from ..._config.description.compute import Partition
from ..._core.findings import Id, warning
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.wording import listed

_INHERITED = [name for name in ASSOCIATION if not name.startswith(("Grp", "Fairshare"))]


def outdates_controller(current: AccountingState, wanted: AccountingState) -> bool:
    final = current.overlaid(wanted)
    with_users = {key.account for key in current.associations if key.user}
    return any(_from_above(current, account) != _from_above(final, account) for account in with_users)


def _from_above(state: AccountingState, account: str) -> list[Settings]:
    owns = (state.associations.get(AssociationKey(above), {}) for above in [*state.lineage(account)][1:])
    return [passed for own in owns if (passed := {name: own[name] for name in _INHERITED if name in own})]


def reloading(live: LiveAccounts, wanted: AccountingState, partitions: Iterable[Partition], namespace: str) -> Plan:
    """The reload of slurmctld, if one is due. It resets partitions' states, so it waits while one was set by hand."""
    if not live.awaits_reload and not outdates_controller(live.state, wanted):
        return Plan()
    described = {each.name: (value_of(each.conf, "State") or "up").lower() for each in partitions}
    if names := [name for name, state in live.volatile_states.items() if state != described.get(name, "up")]:
        reason = (
            "slurmctld holds users to their old inherited limits until it reloads, and that would undo the state "
            f"that was set by hand on these partitions: {listed(names)}."
        )
        fix = "Run again when they are back in their usual state, or run 'scontrol reconfigure'."
        return Plan(findings=(warning(Id.LIMITS_AWAIT_RELOAD, PATH, reason, fix),))
    detail = "reconfigures slurmctld, so that it enforces what users now inherit"
    ref = Ref("slurm", "SlurmController", live.cluster, namespace)
    return Plan((Change(Action.UPDATE, ref, impact=Impact.RESTARTS, detail=detail),))
