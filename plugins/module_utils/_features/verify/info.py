"""Everything about one running cluster."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from ..._cluster.clients import Clients
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, blocker
from . import overview
from .run import check_context


def cluster_info(
    clients: Clients, description: Description, segment: int | None, partitions: Collection[str]
) -> tuple[overview.Facts, list[Finding]]:
    """The facts. What cannot be read is left out with a warning, as people ask when something is broken."""
    if segment is not None and segment < 1:
        raise Failure(blocker(Id.INVALID_ARGUMENT, "segment", f"{segment} is no segment size.", "Give 1 or more."))
    context = check_context(clients, description)
    capacity = partial(overview.capacity, segment or description.verify.segment, partitions)
    parts = (overview.services, overview.conditions, overview.slurm, overview.listings, capacity)
    facts, findings = overview.gather(context, *parts)
    known = [each["name"] for each in facts.get("partitions", ())]
    if "partitions" in facts and (unknown := [name for name in partitions if name not in known]):
        reason = f"Slurm has no partition {', '.join(unknown)}. It has: {', '.join(known)}."
        raise Failure(blocker(Id.PARTITION_MISSING, "partitions", reason, "Correct the name."))
    return facts, list(map(as_warning, findings))
