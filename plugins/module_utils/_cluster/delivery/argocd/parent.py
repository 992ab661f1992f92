"""Detaches an adopted cluster's Application from the parent Application that writes it."""

from dataclasses import replace
from functools import partial

from ...._clients.kube.api import Kube
from ...._core.findings import Id, hazard
from ...._core.objects import Ref
from ...._core.plan import Action, Change, Impact, Plan
from ...._core.tree import dig
from ...._kubernetes.deletion_guard import argocd_mark
from ...._platforms.base.interface import Live
from . import status
from .tracking import untracked


def plan_detach(kube: Kube, live: Live, ref: Ref, parent_name: str) -> Plan:
    """The plan that deletes the parent alone, and removes its marks and finalizers from the Application `ref`."""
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
