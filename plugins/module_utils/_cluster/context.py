"""A cluster as an operation sees it: its description, its platform, and what runs."""

from dataclasses import dataclass
from functools import cached_property

from .._clients.slurm import Slurm
from .._config.description import rules
from .._config.description.cluster import Description
from .._core.findings import Failure, Finding, Id, blocker
from .._core.objects import Object, Ref
from .._core.plan import Action, Change, Impact
from .._core.tree import dig
from .._platforms.base.interface import Daemon, Desired, Installed, Live, Workers
from .._platforms.base.persistent_state import PersistentState
from .._platforms.base.platform import Platform
from .._platforms.base.upgrade import UpgradeStrategy
from .._platforms.registry import PLATFORMS
from .clients import Clients
from .description import with_secrets
from .live import ReleaseSnapshot


@dataclass(frozen=True)
class Cluster:
    """One reading of a cluster. `description` has its Secrets read; `findings` says which are missing or unusable."""

    clients: Clients
    description: Description
    platform: Platform
    live: Live
    desired: Desired
    installed: Installed | None
    slurm: Slurm
    findings: tuple[Finding, ...]

    @cached_property
    def persistent_state(self) -> PersistentState:
        return self.platform.persistent_state(self.description, self.live)

    @cached_property
    def upgrade_strategy(self) -> UpgradeStrategy:
        return self.platform.upgrade_strategy(self.description, self.desired, self.live)

    def worker_pods(self, group: Workers) -> dict[str, Object]:
        """The group's pods as they are now, by Slurm node name."""
        return {
            dig(pod, "metadata", "labels", group.node_label, default=pod["metadata"]["name"]): pod
            for pod in self.clients.kube.list("v1", "Pod", self.description.namespace, group.pods)
        }


def node_change(cluster: Cluster, name: str, detail: str) -> Change:
    ref = Ref("slurm", "SlurmNode", name, cluster.description.namespace)
    return Change(Action.UPDATE, ref, impact=Impact.NONE, detail=detail)


def cluster_missing(description: Description) -> Finding:
    reason = f"No {description.platform} cluster named {description.name} runs in {description.namespace}."
    fix = "Check the name, the namespace and the connection, or run the create playbook."
    return blocker(Id.CLUSTER_MISSING, "slipway_name", reason, fix)


def observe(clients: Clients, description: Description, live: Live | None = None) -> Cluster:
    """Reads the cluster as it is now, or as `live` shows it."""
    live = live or ReleaseSnapshot(clients.kube, description)
    platform = PLATFORMS[description.platform]
    description, findings = with_secrets(description, live, clients.hide)
    desired = platform.desired(description, live)
    exec_target = desired.exec_targets[Daemon.CONTROLLER]
    slurm = Slurm(clients.kube, description.namespace, exec_target.pods, exec_target.container)
    installed = platform.installed(description, live)
    findings += rules.passwords(description)
    return Cluster(clients, description, platform, live, desired, installed, slurm, tuple(findings))


def running(clients: Clients, description: Description) -> Cluster:
    cluster = observe(clients, description)
    if not cluster.installed:
        raise Failure(cluster_missing(description))
    return cluster


def nodes_by_group(cluster: Cluster) -> dict[str, list[str]]:
    """The node names of each group that runs, whatever the description says."""
    groups = cluster.installed.workers if cluster.installed else ()
    return {group.name: list(cluster.worker_pods(group)) for group in groups}
