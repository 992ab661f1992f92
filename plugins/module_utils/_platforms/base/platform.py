"""The interface that every platform implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum

from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.objects import Object
from ..._core.plan import Change, Impact
from ..._slurm.conf.syntax import Configuration
from .adoption import DiscoveredCluster, Installation, ReadBack
from .interface import Daemon, Desired, Handled, Installed, Live
from .kinds import CustomKind
from .migration import Migration
from .persistent_state import DatabaseLocation, PersistentState
from .upgrade import UpgradeStrategy


class Capability(StrEnum):
    """What a platform may leave out. The value is how a refusal names it."""

    UPGRADE = "upgrades, or changes that replace its nodes"
    BACKUP = "backups or restores"
    ADOPTION = "adoption"


def unsupported(platform: str, capability: Capability) -> Failure:
    reason = f"The platform {platform} does not support {capability}."
    return Failure(blocker(Id.UNSUPPORTED_SETTING, "slipway_platform", reason, "Use the platform's own tools for it."))


class Platform(ABC):
    """One way to run Slurm on Kubernetes. It writes nothing, and reads only through `Live`."""

    namespace: str
    timeout: int
    max_unavailable: str
    """How much of a group its operator rolls at once, unless the description says."""
    operator_drain_prefix: str
    """The start of the reason of a drain that its operator sets and lifts."""
    kinds: Sequence[CustomKind] = ()
    capabilities: Collection[Capability] = ()
    migration = Migration()

    @abstractmethod
    def supported_settings(self, description: Description) -> Collection[str]:
        """The settings that take effect, by key; a section's key covers all in it. Any other setting is refused."""

    @abstractmethod
    def check(self, description: Description) -> Iterable[Finding]:
        """Problems that show without a cluster. A value that could not be read is a placeholder here."""

    @abstractmethod
    def desired(self, description: Description, live: Live) -> Desired:
        """The state to reach. Where there is a cluster, each `X_secret` has been read into its `X`."""

    @abstractmethod
    def final_values(self, description: Description) -> Object:
        """The chart's values or the spec, with the overrides merged in, as far as they are known offline."""

    def applied_values(self, description: Description, live: Live) -> Object | None:
        """The values or the spec that the cluster was last given."""
        record = live.release(description.release_name, description.namespace)
        return dict(record.values) if record else None

    @abstractmethod
    def configuration(self, description: Description, values: Object) -> Configuration:
        """What Slurm's daemons read when the cluster has these values."""

    @abstractmethod
    def installed(self, description: Description, live: Live) -> Installed | None:
        """The cluster that runs under the description's name, if there is one."""

    def workload_name(self, description: Description, daemon: Daemon) -> str:
        """The name of the StatefulSet or Deployment of slurmctld or slurmdbd, whether or not it exists yet."""
        part = {Daemon.CONTROLLER: "controller", Daemon.ACCOUNTING: "accounting"}[daemon]
        return f"{description.name}-{part}"

    @abstractmethod
    def persistent_state(self, description: Description, live: Live) -> PersistentState:
        """Where the running cluster keeps its records and keys, whatever the description says of them."""

    def database_location(self, description: Description, live: Live) -> DatabaseLocation:
        """Where the described database is, on a platform that can move the records."""
        return DatabaseLocation()

    def database_name(self, description: Description) -> str:
        """The described database's name, where a server of the same backend may hold several; otherwise empty."""
        return ""

    @abstractmethod
    def review(
        self, description: Description, desired: Desired, live: Live, handled: Handled = Handled.NOTHING
    ) -> Iterable[Finding]:
        """The changes to the running cluster that this platform refuses or warns of."""

    def review_operator(self, changes: Sequence[Change], live: Live) -> Iterable[Finding]:
        """What these changes to the operator would do to the clusters that it serves."""
        return ()

    @abstractmethod
    def impact(self, description: Description, change: Change) -> tuple[Impact, str] | None:
        """What a change costs, and in words; None to keep what the change says."""

    def upgrade_strategy(self, description: Description, desired: Desired, live: Live) -> UpgradeStrategy:
        """How the running versions differ from the described ones, and how an upgrade can be staged."""
        raise unsupported(description.platform, Capability.UPGRADE)

    def discover(self, live: Live, namespace: str) -> Iterable[DiscoveredCluster]:
        """This platform's clusters in a namespace, or with none in all."""
        return ()

    def unread_overrides(self, description: Description) -> Iterable[tuple[str, ...]]:
        """The paths of the overrides that the chart is known not to read."""
        return ()

    def read_back(self, bare: Description, origin: Installation, live: Live) -> ReadBack:
        """The settings that describe a running cluster. `bare` says only which it is, and how it is delivered."""
        raise unsupported(bare.platform, Capability.ADOPTION)
