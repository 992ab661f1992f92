"""One cluster's whole description. Each field is the inventory variable `slipway_FIELD`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.version import Version
from ..accounts.section import Accounts
from ..schema.containers import RAW, Conf, ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, LABEL, OBJECT_NAME, RELEASE, TEXT, WORD, Choice, Count, Text
from .adopted import Adopted
from .backup import Backup
from .common import count_or_percentage
from .compute import ControlPlane, NodeGroup, Partition
from .connection import Kubernetes
from .hooks import Hooks
from .identity import Identity
from .login import Login
from .services import S6, Monitoring, Rest, Scheduler, Scripts
from .software import ArgoCd, Charts, Images, Keys, Operator
from .storage import Database, Storage
from .upgrade import Migrate, Upgrade
from .verify import Verify

_NAME = Text(
    r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?",
    "a cluster name: a letter, then up to 39 lower-case letters, digits and inner hyphens",
    "name",
)


@dataclass(frozen=True, kw_only=True)
class Description:
    platform: str = setting(WORD, "`slinky`, `sunk` or `sunkcluster`.")
    version: Version = setting(RELEASE, "The chart or SUNK release.")
    name: str = setting(_NAME, "The cluster's name, which starts its objects' names. Default: the host's name.")
    namespace: str = setting(LABEL, "Its namespace. Default: `slurm`, or `tenant-slurm` on SUNK.", "")
    release: str | None = setting(OBJECT_NAME, "The name of its Helm release. Default: the cluster's.", None)
    kubernetes: Kubernetes = setting(
        Section(Kubernetes), "The connection. Default: `K8S_AUTH_*`, `KUBECONFIG`, then in-cluster.", Kubernetes()
    )
    charts: Charts = setting(Section(Charts), "Chart locations and their login.", Charts())
    images: Images = setting(Section(Images), "Images and their versions.", Images())
    operator: Operator = setting(Section(Operator), "The CRDs and the operator.", Operator())
    outside_coreweave: bool = setting(FLAG, "Run SUNK on a Kubernetes that is not CoreWeave's.", False)
    delivery: str = setting(Choice("helm", "argocd"), "What installs the charts.", "helm")
    argocd: ArgoCd = setting(Section(ArgoCd), "The Argo CD that does, if `delivery` says so.", ArgoCd())
    keys: Keys = setting(Section(Keys), "Slurm's authentication keys.", Keys())
    nodes: tuple[NodeGroup, ...] = setting(ListOf(Section(NodeGroup), unique="name"), "Node groups.", ())
    partitions: tuple[Partition, ...] = setting(
        ListOf(Section(Partition, shorthand="name"), unique="name"), "Partitions. Default: one named `all`.", ()
    )
    control_plane: ControlPlane = setting(Section(ControlPlane), "slurmctld and slurmdbd.", ControlPlane())
    storage: Storage = setting(Section(Storage), "State, home and shared volumes.", Storage())
    slurm_conf: Mapping[str, str] = setting(Conf(), 'Keys for slurm.conf. `""` drops one that is set by default.', {})
    cgroup_conf: Mapping[str, str] = setting(Conf(), "Keys for cgroup.conf, such as `ConstrainDevices`.", {})
    s6: tuple[S6, ...] = setting(ListOf(Section(S6), unique="name"), "s6 services on login and worker pods.", ())
    scripts: Scripts = setting(Section(Scripts), "Prologs and epilogs.", Scripts())
    rest: Rest = setting(Section(Rest), "slurmrestd.", Rest())
    scheduler: Scheduler = setting(Section(Scheduler), "SUNK's pod scheduler.", Scheduler())
    monitoring: Monitoring = setting(Section(Monitoring), "Metrics and dashboard links.", Monitoring())
    identity: Identity = setting(Section(Identity), "Users and groups.", Identity())
    database: Database = setting(Section(Database), "The accounting database.", Database())
    login: Login = setting(Section(Login), "Login pods.", Login())
    accounts: Accounts = setting(Section(Accounts), "Slurm's accounts, their users and limits, and QoS.", Accounts())
    upgrade: Upgrade = setting(Section(Upgrade), "How upgrades go, and how workers roll.", Upgrade())
    migrate: Migrate = setting(Section(Migrate), "How migrations go.", Migrate())
    backup: Backup = setting(Section(Backup), "Where backups go, and their key.", Backup())
    scale_in: str = setting(
        Choice("refuse", "wait"),
        "What `create` does when jobs hold nodes or partitions that would go: stop, or drain them and wait.",
        "refuse",
    )
    approved_plan: str | None = setting(
        TEXT, "A `plan.json`, or the statistic `slipway_plans` of `plan`. The run stops if its changes differ.", None
    )
    canary: bool = setting(FLAG, "`site` takes this cluster before every wave.", False)
    wave: int = setting(Count(1), "Its wave in `site`. Lower numbers go first, and a failed wave stops the rest.", 1)
    wave_size: str | None = setting(
        count_or_percentage("clusters"), "Splits its wave into waves of at most this many clusters.", None
    )
    hooks: Hooks = setting(Section(Hooks), "Files of your own tasks, which `site` runs around its stages.", Hooks())
    verify: Verify = setting(Section(Verify), "What `verify` checks, and as whom.", Verify())
    adopted: Adopted = setting(Section(Adopted), "Written by `adopt`, to take a cluster over as it runs.", Adopted())
    overrides: Mapping[str, Any] = setting(
        RAW, "Raw chart values or spec fields, merged last. Every guard applies to them too.", {}
    )
    allow: tuple[str, ...] = setting(ListOf(TEXT), "Hazards that you accept: a finding's `id`, or `id:object`.", ())
    timeout: int = setting(Count(1), "Seconds that any one wait may take. Default: 900, or 3600 on SUNK.", 0)
    output_dir: str = setting(TEXT, "Where reports and rendered files go.", "slipway-out")

    @property
    def workers(self) -> tuple[NodeGroup, ...]:
        return tuple(group for group in self.nodes if not group.control_plane)

    @property
    def delivered_by_helm(self) -> bool:
        return self.delivery == "helm"

    @property
    def release_name(self) -> str:
        return self.release or self.name

    @property
    def operator_version(self) -> Version:
        return self.operator.version or self.version


DESCRIPTION = Section(Description)

_SITE = ("canary", "wave", "wave_size", "hooks")
_EVERY_RUN = ("kubernetes", "approved_plan", "allow", "timeout", "output_dir")
RUN_SETTINGS = (*_SITE, *_EVERY_RUN, "scale_in", "backup", "migrate", "verify")
"""Sections that steer a run, and say nothing about the cluster."""
