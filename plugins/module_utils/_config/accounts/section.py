"""Slurm's accounts, their users, and QoS."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, GROUP, Choice, Count
from .columns import ASSOCIATION_LIMITS, QOS_LIMITS
from .types import NAME, REMARK, SHARES, USER, Factor, Limits, Time

_FLAGS = Choice(
    *("DenyOnLimit", "EnforceUsageThreshold", "NoDecay", "NoReserve", "OverPartQOS", "PartitionMaxNodes"),
    *("PartitionMinNodes", "PartitionTimeLimit", "Relative", "RequiresReservation", "UsageFactorSafe"),
)


@dataclass(frozen=True, kw_only=True)
class Qos:
    name: str = setting(NAME, "Its name. List `normal` to change Slurm's own.")
    description: str | None = setting(REMARK, "A remark. Slurm keeps it in lower case.", None)
    priority: int | None = setting(Count(), "Its part in a job's priority, relative to the other QoS.", None)
    flags: tuple[str, ...] = setting(ListOf(_FLAGS), "`DenyOnLimit` refuses a job that would otherwise wait.", ())
    preempt: tuple[str, ...] = setting(ListOf(NAME), "The QoS whose jobs this one's may preempt.", ())
    preempt_mode: tuple[str, ...] = setting(
        ListOf(Choice("requeue", "cancel", "suspend", "within")),
        "What happens to its jobs when they are preempted. Default: the cluster's `PreemptMode`.",
        (),
    )
    preempt_exempt_time: str | None = setting(Time(), "How long its jobs run before they can be preempted.", None)
    grace_time: int | None = setting(Count(), "Seconds that a preempted job is given to end.", None)
    usage_factor: str | None = setting(Factor(), "Multiplies the usage that its jobs are charged. Default: 1.", None)
    usage_threshold: str | None = setting(Factor(), "The least fairshare with which a job may run.", None)
    limit_factor: str | None = setting(Factor(), "Multiplies the association's TRES limits.", None)
    limits: Mapping[str, str] = setting(Limits(QOS_LIMITS), "Such as `MaxWall` or `MaxTRESPerUser`.", {})


@dataclass(frozen=True, kw_only=True)
class AssociationSettings:
    """What an account or a member of one may do."""

    fairshare: str | None = setting(SHARES, "Its shares among its siblings. Default: 1.", None)
    priority: int | None = setting(Count(), "Its part in a job's priority. Default: inherited.", None)
    qos: tuple[str, ...] = setting(ListOf(NAME), "The QoS that its jobs may use. Default: inherited.", ())
    default_qos: str | None = setting(NAME, "The QoS of a job that names none. Default: inherited.", None)
    limits: Mapping[str, str] = setting(Limits(ASSOCIATION_LIMITS), "Such as `GrpTRES` or `MaxJobs`.", {})


@dataclass(frozen=True, kw_only=True)
class AccountMember(AssociationSettings):
    name: str = setting(USER, "The user's login name.")
    partitions: tuple[str, ...] = setting(ListOf(NAME), "The partitions that this entry is for. Default: any.", ())


@dataclass(frozen=True, kw_only=True)
class MemberGroup(AccountMember):
    name: str = setting(GROUP, "A group in the directory. Each active member gets these settings.")


@dataclass(frozen=True, kw_only=True)
class Account(AssociationSettings):
    name: str = setting(NAME, "Its name. List `root` to set limits for the whole cluster.")
    parent: str = setting(NAME, "The account above it.", "root")
    description: str | None = setting(REMARK, "A remark. Slurm keeps it in lower case.", None)
    organization: str | None = setting(REMARK, "Its organization, for reports.", None)
    coordinators: tuple[str, ...] = setting(ListOf(USER), "Users who may manage it and the accounts below it.", ())
    users: tuple[AccountMember, ...] = setting(
        ListOf(Section(AccountMember, shorthand="name")), "Who may submit to it.", ()
    )
    groups: tuple[MemberGroup, ...] = setting(
        ListOf(Section(MemberGroup, shorthand="name")),
        "Groups whose members may. An entry in `users` wins over a group, and an earlier group over a later one.",
        (),
    )


@dataclass(frozen=True, kw_only=True)
class UserOptions:
    name: str = setting(USER, "A user of one of the accounts.")
    default_account: str | None = setting(NAME, "For a job that names none. Default: the user's first account.", None)
    admin_level: str | None = setting(Choice("none", "operator", "administrator"), "Default: `none`.", None)


@dataclass(frozen=True, kw_only=True)
class Accounts:
    qos: tuple[Qos, ...] = setting(ListOf(Section(Qos, shorthand="name"), unique="name"), "Qualities of service.", ())
    accounts: tuple[Account, ...] = setting(
        ListOf(Section(Account, shorthand="name"), unique="name"), "The account tree, with each account's users.", ()
    )
    users: tuple[UserOptions, ...] = setting(
        ListOf(Section(UserOptions), unique="name"), "Default accounts and admin levels.", ()
    )
    enforce: bool = setting(FLAG, "Make Slurm enforce these limits, and refuse users who have no account.", True)
    prune: bool = setting(FLAG, "Delete what is not listed, except root and what jobs still use.", False)

    @property
    def described(self) -> bool:
        return bool(self.qos or self.accounts or self.users)

    @property
    def groups(self) -> list[str]:
        return sorted({group.name for account in self.accounts for group in account.groups})
