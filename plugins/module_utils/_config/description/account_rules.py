"""What is wrong with an accounts section, as far as that shows without a cluster."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.wording import listed
from ..accounts.columns import words
from ..accounts.section import Account, Accounts, AssociationSettings
from ..accounts.state import INITIAL_STATE, NORMAL, ROOT, AccountingState, AssociationKey
from ..accounts.wanted import PATH, wanted_state
from .cluster import Description
from .rules import conflict, missing

MAX_DEPTH = 50


def check(description: Description) -> Iterator[Finding]:
    section = description.accounts
    if section.prune and not section.accounts:
        yield missing(f"{PATH}.accounts", "With no account listed, prune would delete every one.", "List them.")
    if not section.described:
        return
    yield from _members(description)
    broken = [*_references(section), *_loops(section)]
    yield from broken
    if not broken:
        wanted, findings = wanted_state(section, {})
        if not section.groups:
            yield from findings
        # An unlisted root may allow any QoS, which only the cluster can tell.
        rooted = AssociationKey(ROOT) in wanted.associations
        yield from qos_access(INITIAL_STATE.overlaid(wanted) if rooted else wanted, wanted.associations)


def associations(section: Accounts) -> Iterator[tuple[str, AssociationSettings]]:
    for index, account in enumerate(section.accounts):
        path = f"{PATH}.accounts[{index}]"
        yield path, account
        yield from ((f"{path}.users[{at}]", each) for at, each in enumerate(account.users))
        yield from ((f"{path}.groups[{at}]", each) for at, each in enumerate(account.groups))


def _references(section: Accounts) -> Iterator[Finding]:
    accounts = {ROOT, *(each.name for each in section.accounts)}
    for index, account in enumerate(section.accounts):
        path = f"{PATH}.accounts[{index}].parent"
        if account.parent not in accounts:
            yield blocker(Id.UNKNOWN_ACCOUNT, path, f"No account is named '{account.parent}'.", "List it too.")
        elif account.name == ROOT != account.parent:
            yield conflict(path, "Root is the top of the tree.", "Remove its parent.")
    uses = [(f"{PATH}.qos[{index}].preempt", each.preempt) for index, each in enumerate(section.qos)]
    for path, each in associations(section):
        uses += [(f"{path}.qos", each.qos), (f"{path}.default_qos", (each.default_qos or NORMAL,))]
    known = {NORMAL, *(each.name for each in section.qos)}
    for path, names in uses:
        for name in sorted(set(names) - known):
            yield blocker(Id.UNKNOWN_QOS, path, f"No QoS is named '{name}'.", f"List it in {PATH}.qos.")
    for index, qos in enumerate(section.qos):
        if len(set(qos.preempt_mode) - {"within"}) > 1:
            reason = "A job is preempted in one way."
            yield conflict(f"{PATH}.qos[{index}].preempt_mode", reason, "Keep one; only 'within' can be added to it.")
    for index, user in enumerate(section.users):
        if user.name.lower() == ROOT and user.admin_level not in (None, "administrator"):
            yield conflict(f"{PATH}.users[{index}].admin_level", "Root is always an administrator.", "Remove this.")


def _loops(section: Accounts) -> Iterator[Finding]:
    parents = {each.name: [each.parent] for each in section.accounts if each.name != ROOT}
    preempted = {each.name: each.preempt for each in section.qos}
    if loop := _loop(preempted):
        yield conflict(f"{PATH}.qos", f"These preempt each other in a circle: {loop}.", "Break the circle.")
    if loop := _loop(parents):
        yield conflict(f"{PATH}.accounts", f"These are each other's parents: {loop}.", "Put one below root.")
        return
    depths: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        depths[name] = depths[parents[name][0]] + 1 if name in parents else 0
    if max(depths.values(), default=0) > MAX_DEPTH:
        reason = f"The tree is deeper than the limit of {MAX_DEPTH} levels."
        yield blocker(Id.INVALID_VALUE, f"{PATH}.accounts", reason, "Flatten it.")


def _loop(edges: Mapping[str, Collection[str]]) -> str:
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return listed(error.args[1][1:])
    return ""


def _members(description: Description) -> Iterator[Finding]:
    for index, account in enumerate(description.accounts.accounts):
        yield from _listed_twice(account, f"{PATH}.accounts[{index}]")
    names = Counter(each.name.lower() for each in description.accounts.users)
    if len(names) < len({each.name for each in description.accounts.users}):
        reason = f"Slurm ignores case, so '{names.most_common(1)[0][0]}' is listed twice."
        yield blocker(Id.DUPLICATE, f"{PATH}.users", reason, "Keep one entry.")


def _listed_twice(account: Account, path: str) -> Iterator[Finding]:
    for key, entries in (("users", account.users), ("groups", account.groups)):
        places = Counter((each.name.lower(), partition) for each in entries for partition in {*each.partitions} or {""})
        if twice := sorted({name for (name, _), count in places.items() if count > 1}):
            reason = f"Listed twice for the same partitions: {listed(twice)}."
            yield blocker(Id.DUPLICATE, f"{path}.{key}", reason, "Keep one entry for each.")


def _qos_is_ambiguous(state: AccountingState, key: AssociationKey) -> bool:
    """Whether Slurm cannot pick a QoS. With no default, it takes the only one that there is, or else normal."""
    own = words(state.associations[key].get("QOS", ""))
    return len(own) > 1 and NORMAL not in state.allowed_qos(key) and not state.default_qos(key)


def qos_access(state: AccountingState, keys: Collection[AssociationKey]) -> Iterator[Finding]:
    """Associations where a job that names no QoS would have none that it may use."""
    not_allowed, ambiguous = [], []
    for key in keys:
        if state.lacks_default_qos(key):
            not_allowed.append(f"{key} ({state.default_qos(key)})")
        elif _qos_is_ambiguous(state, key):
            ambiguous.append(str(key))
    if not_allowed:
        reason = f"These may not use their default QoS: {listed(not_allowed)}."
        fix = "Add it to their qos, or give them another default_qos. Both are inherited, also by what is not listed."
        yield blocker(Id.DEFAULT_QOS_NOT_ALLOWED, f"{PATH}.accounts", reason, fix)
    if ambiguous:
        reason = f"Slurm refuses a job that names no QoS in {listed(ambiguous)}."
        yield warning(Id.DEFAULT_QOS_MISSING, f"{PATH}.accounts", reason, "Set default_qos there.")
