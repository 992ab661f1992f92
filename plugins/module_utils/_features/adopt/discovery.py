"""The Slurm clusters that run in a Kubernetes."""

from collections.abc import Sequence

from ..._clients.kube.api import Forbidden
from ..._core.findings import Failure, Id, blocker
from ..._platforms.base.adoption import DiscoveredCluster
from ..._platforms.base.interface import Live
from ..._platforms.registry import PLATFORMS


def discover(live: Live, namespaces: Sequence[str] = ()) -> list[DiscoveredCluster]:
    """The clusters in these namespaces, or in all if none is given."""
    try:
        found = [
            cluster
            for namespace in dict.fromkeys(namespaces or [""])
            for platform in PLATFORMS.values()
            for cluster in platform.discover(live, namespace)
        ]
    except Forbidden as error:
        if namespaces:
            raise
        fix = "Name the namespace to look in, or use an account that may list in all."
        raise Failure(blocker(Id.API_FORBIDDEN, "namespace", error.findings[0].reason, fix)) from None
    return sorted(found, key=lambda cluster: (cluster.namespace, cluster.name))


def choose(found: Sequence[DiscoveredCluster], name: str, platform: str, host: str) -> DiscoveredCluster:
    """The only cluster that matches. Among several, the inventory host's name decides."""
    matching = [each for each in found if name in ("", each.name) and platform in ("", each.platform)]
    matching = [each for each in matching if each.name == host] or matching
    if len(matching) == 1:
        return matching[0]
    if matching:
        reason = f"Several clusters run here: {', '.join(map(str, matching))}."
        raise Failure(blocker(Id.CLUSTER_AMBIGUOUS, "slipway_name", reason, "Set slipway_namespace or slipway_name."))
    others = ", ".join(map(str, found))
    reason = f"No such cluster runs here, only {others}." if found else "No Slurm cluster runs here."
    fix = "Check the connection, slipway_namespace and slipway_name."
    raise Failure(blocker(Id.CLUSTER_NOT_FOUND, "slipway_name", reason, fix))
