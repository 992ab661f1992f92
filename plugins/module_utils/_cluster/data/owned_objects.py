"""Finds the Kubernetes objects that belong to a cluster."""

from collections.abc import Iterator
from itertools import chain

from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._platforms.base import owned
from ..._platforms.base.interface import Part, Stage
from ..context import Cluster
from ..delivery.registry import delivery_of

# What an operator may make for a cluster. Whatever a deleted owner leaves behind must be among these.
_DEPENDENTS = (
    *(("v1", kind) for kind in ("Secret", "ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim", "Pod")),
    *(("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ControllerRevision")),
    *(("batch/v1", kind) for kind in ("Job", "CronJob")),
    *(("rbac.authorization.k8s.io/v1", kind) for kind in ("Role", "RoleBinding")),
    ("policy/v1", "PodDisruptionBudget"),
)


def possible_dependents(cluster: Cluster) -> list[Object]:
    """All objects in the namespace that are of a kind which an operator may make for the cluster."""
    custom = (kind for kind in cluster.platform.kinds if kind.dependent or kind.database)
    kinds = (*_DEPENDENTS, *((kind.api_version, kind.name) for kind in custom))
    return [obj for kind in kinds for obj in cluster.live.find(*kind, cluster.description.namespace)]


def own_objects(cluster: Cluster, candidates: list[Object]) -> list[Object]:
    """The cluster's own objects: what was applied, last first, its claims, and what an earlier run kept."""
    description = cluster.description
    stages = [stage for stage in reversed(cluster.desired.stages) if stage.part is not Part.OPERATOR]
    refs = [ref for stage in stages for ref in _applied(cluster, stage)]
    refs += [owned.claim_ref(description, need.name) for need in cluster.desired.needs.claims if need.new and need.name]
    found = [obj for obj in cluster.clients.kube.get_all(refs).values() if obj]
    named = {owned.claim_ref(description, need.name) for need in cluster.desired.needs.claims if not need.new}
    labelled = (
        obj
        for obj in candidates
        if dig(obj, "metadata", "labels", owned.CLUSTER_LABEL) == description.name
        and not obj["metadata"]["name"].endswith("-slipway-journal")
        and Ref.of(obj) not in named
    )
    # Helm's history goes last: until then it says what the release held.
    releases = (stage.release for stage in stages if stage.release)
    history = (cluster.live.find("v1", "Secret", it.namespace, f"owner=helm,name={it.name}") for it in releases)
    return [*found, *labelled, *chain(*history)]


def _applied(cluster: Cluster, stage: Stage) -> Iterator[Ref]:
    if stage.release:
        yield from delivery_of(cluster.description).objects(cluster, stage.release)
    yield from map(Ref.of, reversed(stage.objects))
    namespace = cluster.description.namespace
    yield from (Ref("v1", "Secret", each.name, namespace) for each in stage.secrets if each.namespace == namespace)
