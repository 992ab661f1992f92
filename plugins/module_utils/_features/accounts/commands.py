"""Lines for sacctmgr. One line serves every name that needs the same thing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._config.accounts.columns import Settings
from ..._config.accounts.state import AssociationKey

# Built without readline, sacctmgr reads 4,095 bytes at a time, and would run the rest as another command.
_NAME_BYTES = 2000


class Command(NamedTuple):
    """One line for sacctmgr. `size` is how many objects it writes."""

    line: str
    size: int


class Edit(NamedTuple):
    """The words before and after one name."""

    verb: str
    name: str
    rest: str = ""


def batched(edits: Iterable[Edit]) -> Iterator[Command]:
    """Edits joined into commands, for those whose order does not matter."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for edit in edits:
        names[edit.verb, edit.rest].append(edit.name)
    for (verb, rest), each in names.items():
        count = _NAME_BYTES // (max(map(len, each)) + 1)
        for start in range(0, len(each), count):
            some = each[start : start + count]
            yield Command(f"{verb}={','.join(some)} {rest}".strip(), len(some))


def in_order(edits: Iterable[tuple[int, Edit]]) -> Iterator[Command]:
    """Edits joined into commands, the lowest rank first."""
    ranks: dict[int, list[Edit]] = defaultdict(list)
    for rank, edit in edits:
        ranks[rank].append(edit)
    for rank in sorted(ranks):
        yield from batched(ranks[rank])


def on_association(verb: str, cluster: str, key: AssociationKey, rest: str = "") -> Edit:
    if not key.user:
        return Edit(f"{verb} account where name", key.account, f"cluster={cluster} {rest}")
    # With no partition named, the command would reach the user's associations for every partition.
    partition = key.partition or '""'
    where = f"cluster={cluster} account={key.account} partition={partition}"
    return Edit(f"{verb} user where name", key.user, f"{where} {rest}")


def add_user(cluster: str, key: AssociationKey, name: str, settings: str = "") -> Edit:
    partition = f" partition={key.partition}" if key.partition else ""
    return Edit("add user name", name, f"cluster={cluster} account={key.account}{partition} {settings}")


def set_default_account(cluster: str, user: str, account: str) -> Edit:
    return Edit("modify user where name", user, f"cluster={cluster} set DefaultAccount={account}")


def quoted(remarks: Settings) -> str:
    return " ".join(f'{key}="{text}"' for key, text in remarks.items())
