"""Finding all that belongs to a cluster."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from ..._model.objects import Object, Ref
from ..._model.release import ReleaseSpec
from ..._model.tree import dig
from ..._platforms import owned
from ..._platforms.argocd.status import tracked
from ..._platforms.interface import Part, Stage
from ..cluster.argocd import installers
from ..cluster.survey import Survey
from ..resources import placed

# What an operator may make for a cluster. Whatever a deleted owner leaves behind must be among these.
_DEPENDENTS = (
    *(("v1", kind) for kind in ("Secret", "ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim", "Pod")),
    *(("apps/v1", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ControllerRevision")),
    *(("batch/v1", kind) for kind in ("Job", "CronJob")),
    *(("rbac.authorization.k8s.io/v1", kind) for kind in ("Role", "RoleBinding")),
    *(("sunk.coreweave.com/v1alpha1", kind) for kind in ("SlurmCluster", "NodeSet")),
    ("policy/v1", "PodDisruptionBudget"),
    ("compute.coreweave.com/v1alpha1", "NodePool"),
    ("moco.cybozu.com/v1beta2", "MySQLCluster"),
    ("data.coreweave.com/v1", "CWDBCluster"),
)


def around(seen: Survey) -> list[Object]:
    found = (seen.live.find(api_version, kind, seen.description.namespace) for api_version, kind in _DEPENDENTS)
    return list(chain.from_iterable(found))


def roots(seen: Survey, nearby: list[Object]) -> list[Object]:
    """What was applied, last first; then the claims, and what an earlier run labelled and kept."""
    description = seen.description
    stages = [stage for stage in reversed(seen.desired.stages) if stage.part is not Part.OPERATOR]
    refs = [ref for stage in stages for ref in _applied(seen, stage)]
    refs += [owned.claim_ref(description, need.name) for need in seen.desired.needs.claims if need.new and need.name]
    found = [obj for obj in seen.tools.kube.get_all(refs).values() if obj]
    named = {owned.claim_ref(description, need.name) for need in seen.desired.needs.claims if not need.new}
    labelled = (
        obj
        for obj in nearby
        if dig(obj, "metadata", "labels", owned.CLUSTER_LABEL) == description.name
        and not obj["metadata"]["name"].endswith("-slipway-journal")
        and Ref.of(obj) not in named
    )
    # Helm's records go last: until then they say what the release held.
    history = (each for stage in stages if stage.release for each in _history(seen, stage.release))
    return [*found, *labelled, *history]


def _applied(seen: Survey, stage: Stage) -> Iterator[Ref]:
    if stage.release:
        yield from released(seen, stage.release)
    yield from map(Ref.of, reversed(stage.objects))
    namespace = seen.description.namespace
    yield from (Ref("v1", "Secret", each.name, namespace) for each in stage.secrets if each.namespace == namespace)


def released(seen: Survey, release: ReleaseSpec) -> list[Ref]:
    """An Application comes first, or Argo CD would put back what is deleted."""
    if seen.description.delivery == "argocd":
        for app in installers(seen.description, seen.live, release.name, release.namespace):
            return [Ref.of(app), *tracked(app)]
    record = seen.live.release(release.name, release.namespace)
    return [Ref.of(obj) for obj in placed(seen.tools.kube, record.baseline if record else (), release.namespace)]


def _history(seen: Survey, release: ReleaseSpec) -> list[Object]:
    return seen.live.find("v1", "Secret", release.namespace, f"owner=helm,name={release.name}")
