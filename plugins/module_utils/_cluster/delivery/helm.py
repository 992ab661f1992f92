"""Delivery by Helm."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..._clients.kube.api import in_parallel
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.plan import Plan
from ..._kubernetes.release import Chart, ReleaseSpec
from ..._platforms.base.interface import Stage
from ..._resources.deletions import DeletionPolicy
from ..._resources.release import plan_release
from ..._resources.release_objects import with_helm_ownership
from .argocd.status import installers
from .interface import Delivery

if TYPE_CHECKING:
    from ..context import Cluster


class HelmDelivery(Delivery):
    def prepare(self, cluster: Cluster, stages: Sequence[Stage]) -> Plan:
        def fetch(chart: Chart) -> None:
            with suppress(Failure):  # Its stage tries again, and reports it.
                cluster.clients.helm.fetch(chart)

        in_parallel(fetch, {stage.release.chart for stage in stages if stage.release})
        return Plan()

    def plan(
        self, cluster: Cluster, stage: Stage, release: ReleaseSpec, deletions: DeletionPolicy, *, validate: bool
    ) -> Plan:
        # An Application counts even if it has yet to make its objects.
        if apps := installers(self.description, cluster.live, release.name, release.namespace):
            which = f"{release.namespace}/{release.name}"
            reasons = (f"{Ref.of(app)} installs the release {which}, and would undo Helm's work." for app in apps)
            fix = "Set this to argocd; or, for a shared operator, set slipway_operator.manage to false."
            return Plan(findings=tuple(blocker(Id.DELIVERY_CHANGE, "slipway_delivery", each, fix) for each in reasons))
        clients = cluster.clients
        return plan_release(clients.kube, clients.helm, release, validate=validate, deletions=deletions).plan

    def state_namespaces(self, stages: Iterable[Stage]) -> list[str]:
        return [stage.release.namespace for stage in stages if stage.release]

    def marked(self, obj: Object) -> Object:
        return with_helm_ownership(obj, self.description.release_name, self.description.namespace)
