"""The marks by which Argo CD knows its objects, and how an object or an Application is freed from them."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...._clients.kube.api import Kube, NotFound
from ...._core.findings import Id, hazard
from ...._core.objects import Object, Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.tree import dig
from ...._kubernetes.deletion_guard import argocd_mark
from ...._platforms.base.interface import Live
from . import status
from .applications import KIND

TRACKING_ID = "argocd.argoproj.io/tracking-id"
TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")


def application_in(mark: str) -> str:
    """The name of the Application in a tracking id or label. One outside Argo CD's namespace is NAMESPACE_NAME."""
    return mark.partition(":")[0].rpartition("_")[2]


def untracked(obj: Object) -> Object:
    """Metadata for a merge patch that removes the object's tracking marks."""
    labels = dig(obj, "metadata", "labels", default={})
    return {"annotations": {TRACKING_ID: None}, "labels": {key: None for key in TRACKING_LABELS if key in labels}}


def remove_finalizers(kube: Kube, ref: Ref) -> None:
    """Makes an Application safe to delete, as its finalizers would delete all that it tracks. Other kinds are left."""
    if ref.kind == KIND:
        with suppress(NotFound):
            kube.patch(ref, {"metadata": {"finalizers": None}})


def plan_detach(kube: Kube, live: Live, ref: Ref, parent_name: str) -> Plan:
    """The plan that deletes the parent of the Application `ref`, and removes the marks and finalizers of `ref`."""
    plans, parent = [], replace(ref, name=parent_name)
    child, above = live.get(ref), live.get(parent)
    # The setting may outlast the takeover, and a later Application of that name is somebody else's.
    if child and above and (argocd_mark(child) or ref in status.tracked(above)):
        reason = (
            f"{parent} would undo every change to {ref.name}, so it must go. All that it installed goes on running."
        )
        path, fix = "slipway_adopted.parent_application", "See to it that nothing makes it again."
        finding = hazard(Id.REMOVES_APPLICATION, path, reason, fix, subject=parent_name)
        change = Change(Action.DELETE, parent, impact=Impact.NONE, detail="leaves all that it installed")
        plans.append(Plan((change,), (finding,), (partial(_delete_alone, kube, parent),)))
    if child and (plans or dig(child, "metadata", "finalizers")):
        change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail=f"frees it from {parent_name}")
        plans.append(Plan((change,), calls=(partial(_remove_marks, kube, ref),)))
    return Plan.of(plans)


def _delete_alone(kube: Kube, ref: Ref) -> None:
    """Deletes an Application and nothing that it installed. It fails if Argo CD has put a finalizer back."""
    if kube.get(ref):
        bare = kube.patch(ref, {"metadata": {"finalizers": None}})
        kube.delete(ref, bare["metadata"]["resourceVersion"])


def _remove_marks(kube: Kube, ref: Ref) -> None:
    if app := kube.get(ref):
        managers = dig(app, "metadata", "managedFields", default=[])
        # One empty entry is how the API server is told to forget them all.
        others = [each for each in managers if each["manager"] != "argocd-controller"] or [{}]
        kube.patch(ref, {"metadata": {**untracked(app), "finalizers": None, "managedFields": others}})
