"""Which objects are stateful, and so are deleted only if that is allowed, and which belong to Argo CD."""

import re
from collections.abc import Iterable, Mapping

from .._core.findings import Finding, Id, hazard
from .._core.masking import is_secret
from .._core.objects import Object, Ref
from .._core.tree import dig
from .manifests import CRD, identity

_LOSSES = {
    "PersistentVolumeClaim": "the data on its volume",
    "PersistentVolume": "the data on it",
    "Namespace": "everything in it",
    CRD: "every object of its kind",
}
_KEY_NAME = re.compile(r"key|passw|token|secret|jwt|munge", re.IGNORECASE)


def dropped(old: Iterable[Object], new: Iterable[Object]) -> list[Object]:
    """The objects that going from `old` to `new` deletes, without those that Helm's keep policy protects.

    Helm reads that policy from the live object in an upgrade, and from the manifest in an uninstall.
    """
    remaining = {identity(Ref.of(obj)) for obj in new}
    gone = (obj for obj in old if identity(Ref.of(obj)) not in remaining)
    return [obj for obj in gone if dig(obj, "metadata", "annotations", "helm.sh/resource-policy") != "keep"]


def deletion_hazards(obj: Object, losses: Mapping[str, str]) -> list[Finding]:
    """A hazard if the object is stateful. `losses` says, by kind, what is lost with a custom resource."""
    ref = Ref.of(obj)
    loss = _loss(obj) or losses.get(obj["kind"])
    reason = f"This would delete {ref.subject}, and with it {loss}."
    fix = "Keep it in the configuration, or back it up first."
    return [hazard(Id.DELETES_STATEFUL, str(ref), reason, fix, subject=ref.subject, destroys_data=True)] if loss else []


def _loss(obj: Object) -> str:
    if holds_key(obj):
        return "a key or password that cannot be made again"
    if obj["kind"] == "StatefulSet":
        volumes = dig(obj, "spec", "template", "spec", "volumes", default=[])
        claims = dig(obj, "spec", "volumeClaimTemplates") or any("persistentVolumeClaim" in each for each in volumes)
        return "the service that keeps its state on its claims" if claims else ""
    return _LOSSES.get(obj["kind"], "")


def holds_key(obj: Object) -> bool:
    """Whether it is a Secret with a key or a password. Certificates and service account tokens are issued again."""
    if not is_secret(obj) or obj.get("type") in ("kubernetes.io/tls", "kubernetes.io/service-account-token"):
        return False
    names = [*(obj.get("data") or {}), *(obj.get("stringData") or {})]
    return bool(obj.get("immutable")) or any(_KEY_NAME.search(name) for name in names if name != "tls.key")


def argocd_mark(live: Object) -> str:
    """What shows that Argo CD owns the object, if anything does."""
    if dig(live, "metadata", "annotations", "argocd.argoproj.io/tracking-id"):
        return "the annotation argocd.argoproj.io/tracking-id"
    if dig(live, "metadata", "labels", "argocd.argoproj.io/instance"):
        return "the label argocd.argoproj.io/instance"
    managers = {entry.get("manager") for entry in dig(live, "metadata", "managedFields", default=[])}
    return "the field manager argocd-controller" if "argocd-controller" in managers else ""
