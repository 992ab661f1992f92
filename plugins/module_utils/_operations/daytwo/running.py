"""The cluster that day-two work acts on."""

from __future__ import annotations

from ..._model.description.cluster import Description
from ..._model.findings import Failure
from ..cluster.argocd import Delivered
from ..cluster.survey import Survey, cluster_missing, survey
from ..cluster.tools import Tools


def running(tools: Tools, description: Description) -> Survey:
    seen = survey(tools, description, Delivered(tools.kube, description))
    if not seen.installed:
        raise Failure(cluster_missing(description))
    return seen


def nodes_by_group(seen: Survey) -> dict[str, list[str]]:
    """Of the groups that run, whatever the description says."""
    return {group.name: list(seen.worker_pods(group)) for group in (seen.installed.workers if seen.installed else ())}
