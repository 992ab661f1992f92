"""Checks a new cluster against the state and records that a destroyed one of its name has left on its claims."""

from collections.abc import Iterator

from ..._cluster.context import Cluster
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard
from ..._platforms.base.interface import Live
from ..._platforms.base.owned import claim_ref


def review_retained_data(cluster: Cluster, before: Description) -> Iterator[Finding]:
    now, platform = cluster.description, cluster.platform
    then = platform.desired(before, cluster.live)
    if not any(
        need.name and not need.shared and cluster.live.get(claim_ref(now, need.name)) for need in then.needs.claims
    ):
        return
    old, new = (platform.persistent_state(each, Live()) for each in (before, now))
    kept = [name for name in then.partitions if name in cluster.desired.partitions]
    for path, what, was, wanted in (
        ("slipway_version", "the Slurm release", old.slurm_tag, new.slurm_tag),
        ("slipway_slurm_conf", "the ClusterName", old.cluster_name, new.cluster_name),
        ("slipway_partitions", "the partitions", ", ".join(then.partitions), ", ".join(kept)),
        ("slipway_database", "the backend", then.backend.removesuffix("none"), cluster.desired.backend),
    ):
        if was and was != wanted:
            reason = f"The claims hold the queue and records of a destroyed cluster with {what} {was}."
            fix = "Create it as it was and change it then, or purge its claims with the destroy playbook."
            yield hazard(Id.KEPT_DATA_DIFFERS, path, reason, fix, subject=now.name, destroys_data=True)
