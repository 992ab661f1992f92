"""The cluster as it runs, for operations that need it to exist."""

from .._config.description.cluster import Description
from .._core.findings import Failure
from .clients import Clients
from .context import Cluster, cluster_missing, observe


def running(clients: Clients, description: Description) -> Cluster:
    cluster = observe(clients, description)
    if not cluster.installed:
        raise Failure(cluster_missing(description))
    return cluster


def nodes_by_group(cluster: Cluster) -> dict[str, list[str]]:
    """The node names of each group that runs, whatever the description says."""
    groups = cluster.installed.workers if cluster.installed else ()
    return {group.name: list(cluster.worker_pods(group)) for group in groups}
