"""The interface of a delivery, which installs a description's charts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._clients.kube.api import Kube
from ..._config.description.cluster import Description
from ..._core.findings import Finding
from ..._core.objects import Object, Ref
from ..._core.plan import Plan
from ..._kubernetes.release import ReleaseRecord, ReleaseSpec
from ..._kubernetes.secret import SecretSpec
from ..._platforms.base.interface import Live, Stage
from ..._resources.deletions import DeletionPolicy
from ..._resources.objects import with_namespaces

if TYPE_CHECKING:
    from ..context import Cluster


@dataclass(frozen=True)
class Rendered:
    """What a delivery adds to the output of `render`: objects by file name, the Secrets they need, and findings."""

    files: Mapping[str, list[Object]] = field(default_factory=dict)
    secrets: Sequence[SecretSpec] = ()
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Delivery(ABC):
    """One way to install releases. Its installer is an object that keeps a release in place, as an Application does.

    The defaults are for a delivery that has no installer.
    """

    description: Description

    @abstractmethod
    def prepare(self, cluster: Cluster, stages: Sequence[Stage]) -> Plan:
        """The plan for what the releases of all these stages need first."""

    @abstractmethod
    def plan(
        self, cluster: Cluster, stage: Stage, release: ReleaseSpec, deletions: DeletionPolicy, *, validate: bool
    ) -> Plan:
        """The plan that installs or updates the stage's release. For `validate`, see `plan_resources`."""

    def uninstall_refusal(self) -> Finding | None:
        """A note that says why the operator's releases stay, if this delivery does not remove them."""
        return None

    def record(self, live: Live, name: str, namespace: str) -> ReleaseRecord | None:
        """The release as its installer shows it, in the form of Helm's record."""
        return None

    def objects(self, cluster: Cluster, release: ReleaseSpec) -> list[Ref]:
        """The release's objects. Its installer comes first, as it would put back what is deleted before it."""
        record = cluster.live.release(release.name, release.namespace)
        recorded = with_namespaces(cluster.clients.kube, record.baseline if record else (), release.namespace)
        return [Ref.of(obj) for obj in recorded]

    def state_namespaces(self, stages: Iterable[Stage]) -> list[str]:
        """The namespaces in which delivering these stages takes Leases and stores records."""
        return []

    def marked(self, obj: Object) -> Object:
        """A new object of the cluster's release, with the marks that let the release take it over later."""
        return obj

    def still_manages(self, obj: Object) -> bool:
        """Whether a live object that the release's record lists still belongs to the release."""
        return True

    def stop_tracking(self, kube: Kube, refs: Iterable[Ref]) -> None:
        """Makes the installer forget kept objects that have left the release."""
        return

    def remove_installer(self, cluster: Cluster) -> None:
        """Deletes the installer of the cluster's release, and leaves what it installed."""
        return

    def ordered(self, stage: Stage, obj: Object) -> Object:
        """An object outside the releases as `render` writes it, marked with its place in the order."""
        return obj

    def render(self, stages: Sequence[Stage]) -> Rendered:
        return Rendered()
