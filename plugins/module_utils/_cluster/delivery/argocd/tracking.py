"""The marks by which Argo CD knows its objects, and removing them."""

from contextlib import suppress

from ...._clients.kube.api import Kube, NotFound
from ...._core.objects import Object, Ref
from ...._core.tree import dig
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
