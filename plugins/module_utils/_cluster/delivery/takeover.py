"""What must be freed from an adopted cluster's old owner before its release or Application is first written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..._argocd import applications, status
from ..._clients.kube.api import Kube
from ..._core.findings import Id, hazard
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.tree import dig
from ..._kubernetes.comparison import covers
from ..._kubernetes.deletion_guard import argocd_mark
from ..._platforms.base import owned
from ..._platforms.base.interface import Stage
from ..context import Cluster

TRACKING_ID = "argocd.argoproj.io/tracking-id"
TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")
_MOOT = (Id.DELETES_STATEFUL, Id.APPLICATION_IN_GIT)


def taking_over(cluster: Cluster, stage: Stage, delivery: Plan) -> Plan:
    """`delivery` was planned on what runs now, so it loses the deletions and objections that the takeover prevents."""
    freed = dict([*_secrets(cluster), *_from_parent(cluster, stage)])
    paths = set(map(str, freed))
    changes = (each for each in delivery.changes if each.action is not Action.DELETE or each.ref not in freed)
    findings = (each for each in delivery.findings if each.id not in _MOOT or each.path not in paths)
    return Plan.of([*freed.values(), replace(delivery, changes=tuple(changes), findings=tuple(findings))])


def _untracked(obj: Object) -> Object:
    """Metadata for a merge patch, after which Argo CD takes the object for nobody's."""
    labels = dig(obj, "metadata", "labels", default={})
    return {"annotations": {TRACKING_ID: None}, "labels": {key: None for key in TRACKING_LABELS if key in labels}}


def _secrets(cluster: Cluster) -> Iterator[tuple[Ref, Plan]]:
    """The new values only name these, and Helm and Argo CD delete what a chart no longer renders."""
    for ref in map(partial(owned.secret_ref, cluster.description), cluster.description.adopted.secrets):
        secret = cluster.live.get(ref)
        if secret and not covers(secret, {"metadata": {"annotations": owned.KEEP}}):
            metadata = _untracked(secret)
            metadata["annotations"].update(owned.KEEP)
            change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail="takes it out of the release, unchanged")
            yield ref, Plan((change,), calls=(partial(cluster.clients.kube.patch, ref, {"metadata": metadata}),))


def _from_parent(cluster: Cluster, stage: Stage) -> Iterator[tuple[Ref, Plan]]:
    """The parent would put the cluster's Application back as it was, and deleting it as it is would delete all."""
    description, kube = cluster.description, cluster.clients.kube
    if not (name := description.adopted.parent_application) or not stage.release or description.delivery != "argocd":
        return
    ref = Ref.of(applications.application(description, stage, stage.release))
    plans, parent = [], replace(ref, name=name)
    child, above = cluster.live.get(ref), cluster.live.get(parent)
    # The setting may outlast the takeover, and a later Application of that name is somebody else's.
    if child and above and (argocd_mark(child) or ref in status.tracked(above)):
        reason = (
            f"{parent} would undo every change to {ref.name}, so it must go. All that it installed goes on running."
        )
        fix = "See to it that nothing makes it again."
        finding = hazard(Id.REMOVES_APPLICATION, "slipway_adopted.parent_application", reason, fix, subject=name)
        change = Change(Action.DELETE, parent, impact=Impact.NONE, detail="leaves all that it installed")
        plans.append(Plan((change,), (finding,), (partial(_orphan, kube, parent),)))
    if child and (plans or dig(child, "metadata", "finalizers")):
        change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail=f"frees it from {name}")
        yield ref, Plan.of([*plans, Plan((change,), calls=(partial(_free, kube, ref),))])


def _orphan(kube: Kube, ref: Ref) -> None:
    """The deletion names the version without finalizers, so it fails if Argo CD has put one back."""
    if kube.get(ref):
        bare = kube.patch(ref, {"metadata": {"finalizers": None}})
        kube.delete(ref, bare["metadata"]["resourceVersion"])


def _free(kube: Kube, ref: Ref) -> None:
    if app := kube.get(ref):
        managers = dig(app, "metadata", "managedFields", default=[])
        # One empty entry is how the API server is told to forget them all.
        others = [each for each in managers if each["manager"] != "argocd-controller"] or [{}]
        kube.patch(ref, {"metadata": {**_untracked(app), "finalizers": None, "managedFields": others}})
