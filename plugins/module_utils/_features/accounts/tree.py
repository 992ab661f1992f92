"""The commands that give each account its place in the tree."""

from collections.abc import Collection, Iterator

from ..._config.accounts.state import AccountingState, AssociationKey, LiveAccounts
from ..._config.accounts.wanted import PATH, is_usable
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.users import shown
from ..._core.wording import listed
from .commands import Command, Edit, batched, on_association


def tree(live: LiveAccounts, wanted: AccountingState) -> Iterator[Command]:
    """The commands that build the tree from the top, so that each parent is in place before its children."""
    final, temporary = live.state.overlaid(wanted), _temporary_moves(live, wanted)
    yield from _moves(live, temporary)
    stored = {**live.state.parents, **temporary}
    to_place = (name for name, parent in final.parents.items() if stored.get(name) != parent)
    depths = {name: final.depth(AssociationKey(name)) for name in to_place}
    for depth in sorted(set(depths.values())):
        parents = {name: final.parents[name] for name in depths if depths[name] == depth}
        yield from batched(
            Edit("add account name", name, f"cluster={live.cluster} parent={parent}")
            for name, parent in parents.items()
            if name not in stored
        )
        yield from _moves(live, {name: parent for name, parent in parents.items() if name in stored})


def _moves(live: LiveAccounts, parents: dict[str, str]) -> Iterator[Command]:
    # One to a line. When a line moves an account and one below it, the daemons' caches keep an old parent,
    # and a later move that closes a circle there hangs slurmctld and slurmdbd.
    for name, parent in parents.items():
        yield from batched([on_association("modify", live.cluster, AssociationKey(name), f"set parent={parent}")])


def _temporary_moves(live: LiveAccounts, wanted: AccountingState) -> dict[str, str]:
    """The accounts that first leave one that moves, from the bottom, each with the nearest above it that stays.

    Before 25.05.1 a move corrects the stored path of an account's children, and not of theirs. Slurm deletes by that
    path, so they would later go with the account that they had left.
    """
    if live.moves_subtrees:
        return {}
    current, final = live.state, live.state.overlaid(wanted)
    moving = {name for name in current.parents if [*current.lineage(name)] != [*final.lineage(name)]}
    below = [name for name, parent in current.parents.items() if parent in moving]
    return {
        name: next(above for above in current.lineage(name) if above not in moving)
        for name in sorted(below, key=lambda name: -current.depth(AssociationKey(name)))
    }


def unlisted_temporary_moves(
    live: LiveAccounts, wanted: AccountingState, pruned: Collection[AssociationKey]
) -> Iterator[Finding]:
    """Hazards for unlisted accounts that a move takes out, as only the description says where they belong."""
    unlisted = (name for name in _temporary_moves(live, wanted) if name not in wanted.parents)
    names = [name for name in unlisted if AssociationKey(name) not in pruned]
    how = "This Slurm moves an account safely only if those below it are taken out and put back."
    if unusable := [shown(name) for name in names if not is_usable(name)]:
        reason = f"{how} These names cannot be passed to sacctmgr: {listed(unusable)}."
        yield blocker(Id.MOVE_OF_UNLISTED, f"{PATH}.accounts", reason, "Move them elsewhere by hand first.")
    elif names:
        reason = f"{how} These are not listed, so a run that is killed meanwhile leaves them out: {listed(names)}."
        yield hazard(Id.MOVE_OF_UNLISTED, f"{PATH}.accounts", reason, "List them too.")
