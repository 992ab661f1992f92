"""What slurmdbd holds for one cluster, or is to hold. Every name is in lower case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .columns import Settings, words

ROOT = "root"
NORMAL = "normal"


class AssociationKey(NamedTuple):
    """The key of an association. An account's own has no user."""

    account: str
    user: str = ""
    partition: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self))


@dataclass(frozen=True)
class AccountingState:
    """A cluster's QoS, accounts, associations and users.

    Associations hold only their own settings. `parents` has every account but root.

    `coordinators` includes those of the accounts above where it was read from Slurm, which does not tell them apart.
    `spelling` has the users whose name has capitals.
    """

    qos: Mapping[str, Settings] = field(default_factory=dict)
    qos_remarks: Mapping[str, Settings] = field(default_factory=dict)
    parents: Mapping[str, str] = field(default_factory=dict)
    account_remarks: Mapping[str, Settings] = field(default_factory=dict)
    coordinators: Mapping[str, frozenset[str]] = field(default_factory=dict)
    associations: Mapping[AssociationKey, Settings] = field(default_factory=dict)
    default_accounts: Mapping[str, str] = field(default_factory=dict)
    admin_levels: Mapping[str, str] = field(default_factory=dict)
    spelling: Mapping[str, str] = field(default_factory=dict)

    def lineage(self, account: str) -> Iterator[str]:
        """The account, and each above it."""
        while account:
            yield account
            account = self.parents.get(account, "")

    def depth(self, key: AssociationKey) -> int:
        return sum(1 for _ in self.lineage(key.account)) + bool(key.user)

    def _inherited(self, key: AssociationKey, setting: str) -> Iterator[str]:
        keys = (*([key] if key.user else []), *map(AssociationKey, self.lineage(key.account)))
        return filter(None, (self.associations.get(each, {}).get(setting) for each in keys))

    def default_qos(self, key: AssociationKey) -> str:
        return next(self._inherited(key, "DefaultQOS"), "")

    def allowed_qos(self, key: AssociationKey) -> frozenset[str]:
        """The QoS that an association may use. Its list replaces the inherited one, unless made with += or -=."""
        allowed: frozenset[str] = frozenset()
        for own in map(words, reversed(list(self._inherited(key, "QOS")))):
            plain = frozenset(name for name in own if name[0] not in "+-")
            added = {name[1:] for name in own if name[0] == "+"}
            allowed = ((plain or allowed) | added) - {name[1:] for name in own if name[0] == "-"}
        return allowed

    def lacks_default_qos(self, key: AssociationKey) -> bool:
        default = self.default_qos(key)
        return bool(default and (allowed := self.allowed_qos(key)) and default not in allowed)

    def overlaid(self, wanted: AccountingState) -> AccountingState:
        """The QoS and the tree once `wanted` is applied, with nothing pruned."""
        return AccountingState(
            qos={**self.qos, **wanted.qos},
            parents={**self.parents, **wanted.parents},
            associations={**self.associations, **wanted.associations},
            default_accounts={**self.default_accounts, **wanted.default_accounts},
        )

    def association_of(self, job: JobGroup) -> AssociationKey | None:
        """The association that Slurm would charge the job to."""
        account = job.account or self.default_accounts.get(job.user, "")
        keys = (AssociationKey(account, job.user, partition) for partition in (*job.partitions, ""))
        return next((key for key in keys if key in self.associations), None)


INITIAL_STATE = AccountingState(
    qos={NORMAL: {}},
    associations={AssociationKey(ROOT): {"QOS": NORMAL}, AssociationKey(ROOT, ROOT): {}},
    default_accounts={ROOT: ROOT},
    admin_levels={ROOT: "administrator"},
)
"""What slurmdbd makes when a cluster first registers."""


class JobGroup(NamedTuple):
    """Unfinished jobs with the same user, account, partitions and QoS."""

    user: str
    account: str
    partitions: tuple[str, ...]
    qos: str


@dataclass(frozen=True)
class LiveAccounts:
    """A running cluster's accounts, with the settings and jobs that bear on them.

    `shared` says that its slurmdbd serves others, whose QoS and users are the same ones.

    `paths` has each association's lineage as slurmdbd stores it, which can differ from the tree. `volatile_states` has
    the partitions' states, unless slurmctld is set to keep them through a reload.
    """

    cluster: str
    state: AccountingState = INITIAL_STATE
    accounting: bool = False
    enforced: frozenset[str] = frozenset()
    shared: bool = False
    keeps_case: bool = False
    tres: frozenset[str] = frozenset()
    partition_qos: frozenset[str] = frozenset()
    jobs: frozenset[JobGroup] = frozenset()
    paths: Mapping[AssociationKey, str] = field(default_factory=dict)
    moves_subtrees: bool = False
    awaits_reload: bool = False
    volatile_states: Mapping[str, str] = field(default_factory=dict)
