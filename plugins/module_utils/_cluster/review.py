"""The review of a description against the cluster that runs."""

from .._core.findings import Finding
from .._platforms.base import policy
from .._platforms.base.interface import Handled
from .context import Cluster
from .planning.mounts import with_jobs


def review_cluster(cluster: Cluster, handled: Handled = Handled.NOTHING) -> list[Finding]:
    """The changes that every platform refuses or warns of, and then those that the cluster's own does."""
    description, desired, live = cluster.description, cluster.desired, cluster.live
    return [
        *policy.review(description, desired, cluster.installed, live, handled),
        *with_jobs(cluster, cluster.platform.review(description, desired, live, handled)),
    ]
