"""Everything about one running cluster."""

from collections.abc import Collection
from functools import partial

from ..._cluster.clients import Clients
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, as_warning, blocker
from . import overview
from .partitions import require_known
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
    if "partitions" in facts:
        require_known(partitions, [each["name"] for each in facts["partitions"]], "partitions")
    return facts, list(map(as_warning, findings))
