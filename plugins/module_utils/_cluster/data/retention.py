"""Keeps what a migration leaves behind from Helm, Argo CD and the garbage collector, until the clean-up.

A kept object has the label `slipway.slurm/kept-for`. A kept claim's volume has the reclaim policy Retain, and the one
that it had in the annotation `slipway.slurm/reclaim-policy`. The journal of a finished phase that can still be rolled
back is the key `journal.json` of the Secret `NAME-slipway-way-back`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._kubernetes.comparison import covers
from ..._platforms.base import owned
from ..clients import Clients
from ..journal import JOURNAL, JournalEntry, unfinished
from ..preflight.permissions import missing_permissions

KEPT = "slipway.slurm/kept-for"
_POLICY = "slipway.slurm/reclaim-policy"
_RECLAIM = "persistentVolumeReclaimPolicy"
CLAIM = "PersistentVolumeClaim"


def _volume(clients: Clients, obj: Object) -> Object | None:
    name = dig(obj, "spec", "volumeName") if obj["kind"] == CLAIM else None
    return clients.kube.get(Ref("v1", "PersistentVolume", name)) if name else None


def check(clients: Clients) -> list[Finding]:
    return missing_permissions(clients.kube, ((verb, "", "persistentvolumes", "") for verb in ("get", "patch")))


def keep(clients: Clients, description: Description, refs: Iterable[Ref]) -> None:
    """Marks those of the objects that exist as kept. A claim loses its owners, which would take it with them."""
    labels = {KEPT: description.name, owned.CLUSTER_LABEL: description.name}  # destroy finds them by the second.
    for ref, obj in clients.kube.get_all(refs).items():
        if not obj:
            continue
        if (volume := _volume(clients, obj)) and (policy := volume["spec"][_RECLAIM]) != "Retain":
            retained = {"metadata": {"annotations": {_POLICY: policy}}, "spec": {_RECLAIM: "Retain"}}
            clients.kube.patch(Ref.of(volume), retained)
        owners = {"ownerReferences": None} if ref.kind == CLAIM else {}
        clients.kube.patch(ref, {"metadata": {"labels": labels, "annotations": dict(owned.KEEP), **owners}})


def unprotected(clients: Clients, refs: Iterable[Ref]) -> Iterator[Finding]:
    """Blockers for kept objects that could still be deleted. A webhook or a controller may have undone a write."""
    for ref, obj in clients.kube.get_all(refs).items():
        if not obj or dig(obj, "metadata", "deletionTimestamp"):
            reason = "It is gone, or being deleted."
        elif not covers(obj, {"metadata": {"annotations": owned.KEEP}}):
            reason = "It has lost the annotations that keep Helm and Argo CD from deleting it."
        elif (volume := _volume(clients, obj)) and volume["spec"][_RECLAIM] != "Retain":
            reason = f"Its volume {Ref.of(volume).name} would be deleted with it."
        else:
            continue
        yield blocker(Id.UNPROTECTED, str(ref), reason, "Find what undoes that, and stop it. Then run again.")


def reclaim_as_before(clients: Clients, obj: Object) -> None:
    """Gives a claim's volume its own reclaim policy back."""
    volume = _volume(clients, obj)
    if volume and (policy := dig(volume, "metadata", "annotations", _POLICY)):
        clients.kube.patch(Ref.of(volume), {"metadata": {"annotations": {_POLICY: None}}, "spec": {_RECLAIM: policy}})


def before_deletion(clients: Clients, ref: Ref) -> None:
    """Lets a kept claim's volume go with it, as it would have before the migration."""
    if ref.kind == CLAIM and (claim := clients.kube.get(ref)) and dig(claim, "metadata", "labels", KEPT):
        reclaim_as_before(clients, claim)


def unlabel(clients: Clients, obj: Object) -> None:
    clients.kube.patch(Ref.of(obj), {"metadata": {"labels": {KEPT: None}}})


_KEPT_JOURNAL = replace(JOURNAL, suffix="slipway-way-back")


def keep_journal(clients: Clients, description: Description) -> None:
    """Copies the journal for a later rollback. The clean-up deletes the copy with the kept objects."""
    if entry := unfinished(clients, description):
        secret = _KEPT_JOURNAL.manifest(description, entry)
        clients.kube.apply(merge(secret, {"metadata": {"labels": {KEPT: description.name}}}), force=True)


def kept_journal(clients: Clients, description: Description) -> JournalEntry | None:
    return _KEPT_JOURNAL.read(description, clients.kube.get)


def forget_journal(clients: Clients, description: Description, goal: str) -> None:
    if (entry := kept_journal(clients, description)) and entry.goal == goal:
        clients.kube.delete(_KEPT_JOURNAL.ref(description))
