"""A destroyed cluster's state and records are still on its claims, and only its record says what they need."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.description.cluster import Description
from ..._model.findings import Finding, hazard
from ..._platforms.interface import Live
from ..._platforms.owned import claim_ref
from .survey import Survey


def review_dormant(seen: Survey, before: Description) -> Iterator[Finding]:
    now, platform = seen.description, seen.platform
    then = platform.desired(before, seen.live)
    if not any(
        need.name and not need.shared and seen.live.get(claim_ref(now, need.name)) for need in then.needs.claims
    ):
        return
    old, new = (platform.holdings(each, Live()) for each in (before, now))
    kept = [name for name in then.partitions if name in seen.desired.partitions]
    for path, what, was, wanted in (
        ("slipway_version", "the Slurm release", old.slurm_tag, new.slurm_tag),
        ("slipway_slurm_conf", "the ClusterName", old.cluster_name, new.cluster_name),
        ("slipway_partitions", "the partitions", ", ".join(then.partitions), ", ".join(kept)),
        ("slipway_database", "the backend", then.backend.removesuffix("none"), seen.desired.backend),
    ):
        if was and was != wanted:
            reason = f"The claims hold the queue and records of a destroyed cluster with {what} {was}."
            fix = "Create it as it was and change it then, or purge its claims with the destroy playbook."
            yield hazard("kept-data-differs", path, reason, fix, subject=now.name, destroys_data=True)
