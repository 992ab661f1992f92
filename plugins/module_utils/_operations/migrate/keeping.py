"""Keeps what a migration leaves behind from Helm, Argo CD and the garbage collector, until the clean-up.

A kept object has the label `slipway.slurm/kept-for`. A kept claim's volume has the reclaim policy Retain, and the one
that it had in the annotation `slipway.slurm/reclaim-policy`. The journal of a finished leg that can still be taken back
is the key `journal.json` of the Secret `NAME-slipway-way-back`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._model.comparison import covers
from ..._model.description.cluster import Description
from ..._model.findings import Finding, blocker
from ..._model.journal import Entry
from ..._model.objects import Object, Ref
from ..._model.tree import dig, merge
from ..._platforms import owned
from ..cluster.journal import as_secret, read_entry
from ..cluster.tools import Tools
from ..preflight.permissions import lacking

KEPT = "slipway.slurm/kept-for"
_POLICY = "slipway.slurm/reclaim-policy"
_RECLAIM = "persistentVolumeReclaimPolicy"
CLAIM = "PersistentVolumeClaim"


def _marks(description: Description) -> Object:
    """With the cluster's label, by which `destroy` finds it."""
    return {"labels": {KEPT: description.name, owned.CLUSTER_LABEL: description.name}, "annotations": dict(owned.KEEP)}


def _volume(tools: Tools, obj: Object) -> Object | None:
    name = dig(obj, "spec", "volumeName") if obj["kind"] == CLAIM else None
    return tools.kube.get(Ref("v1", "PersistentVolume", name)) if name else None


def check(tools: Tools) -> list[Finding]:
    return lacking(tools.kube, ((verb, "", "persistentvolumes", "") for verb in ("get", "patch")))


def keep(tools: Tools, description: Description, refs: Iterable[Ref]) -> None:
    """Those that do not exist are passed over. A claim loses its owners, which would take it with them."""
    for ref, obj in tools.kube.get_all(refs).items():
        if not obj:
            continue
        if (volume := _volume(tools, obj)) and (policy := volume["spec"][_RECLAIM]) != "Retain":
            retained = {"metadata": {"annotations": {_POLICY: policy}}, "spec": {_RECLAIM: "Retain"}}
            tools.kube.patch(Ref.of(volume), retained)
        owners = {"ownerReferences": None} if ref.kind == CLAIM else {}
        tools.kube.patch(ref, {"metadata": {**_marks(description), **owners}})


def unprotected(tools: Tools, refs: Iterable[Ref]) -> Iterator[Finding]:
    """Reads it all back, since a webhook or a controller may have undone a write."""
    for ref, obj in tools.kube.get_all(refs).items():
        if not obj or dig(obj, "metadata", "deletionTimestamp"):
            reason = "It is gone, or being deleted."
        elif not covers(obj, {"metadata": {"annotations": owned.KEEP}}):
            reason = "It has lost the annotations that keep Helm and Argo CD from deleting it."
        elif (volume := _volume(tools, obj)) and volume["spec"][_RECLAIM] != "Retain":
            reason = f"Its volume {Ref.of(volume).name} would be deleted with it."
        else:
            continue
        yield blocker("unprotected", str(ref), reason, "Find what undoes that, and stop it. Then run again.")


def reclaim_as_before(tools: Tools, obj: Object) -> None:
    """Of a claim: its volume gets its own reclaim policy back."""
    volume = _volume(tools, obj)
    if volume and (policy := dig(volume, "metadata", "annotations", _POLICY)):
        tools.kube.patch(Ref.of(volume), {"metadata": {"annotations": {_POLICY: None}}, "spec": {_RECLAIM: policy}})


def before_deletion(tools: Tools, ref: Ref) -> None:
    """Lets a kept claim's volume go with it, as it would have before the migration."""
    if ref.kind == CLAIM and (claim := tools.kube.get(ref)) and dig(claim, "metadata", "labels", KEPT):
        reclaim_as_before(tools, claim)


def unlabel(tools: Tools, obj: Object) -> None:
    tools.kube.patch(Ref.of(obj), {"metadata": {"labels": {KEPT: None}}})


def _way_back_ref(description: Description) -> Ref:
    return owned.secret_ref(description, f"{description.name}-slipway-way-back")


def leave_way_back(tools: Tools, description: Description, entry: Entry) -> None:
    """The clean-up deletes it with the objects that it leads back to."""
    secret = as_secret(description, _way_back_ref(description), entry)
    tools.kube.apply(merge(secret, {"metadata": {"labels": {KEPT: description.name}}}), force=True)


def way_back(tools: Tools, description: Description) -> Entry | None:
    return read_entry(tools, _way_back_ref(description))


def forget_way_back(tools: Tools, description: Description, goal: str) -> None:
    if (entry := way_back(tools, description)) and entry.goal == goal:
        tools.kube.delete(_way_back_ref(description))
