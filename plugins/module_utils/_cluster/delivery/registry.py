"""The deliveries by name, and the steps that are the same under each of them."""

from functools import partial

from ..._clients.kube.api import Kube
from ..._config.description.cluster import Description
from ..._core.plan import Action, Change, Impact, Plan
from ..._kubernetes.comparison import covers
from ..._platforms.base import owned
from ..._platforms.base.interface import Live
from .argocd.applications import KIND
from .argocd.delivery import ArgoCdDelivery
from .argocd.tracking import remove_finalizers as before_deletion
from .argocd.tracking import untracked
from .helm import HelmDelivery
from .interface import Delivery

__all__ = ["INSTALLER_KINDS", "before_deletion", "delivery_of", "plan_secret_takeover"]

_DELIVERIES: dict[str, type[Delivery]] = {"helm": HelmDelivery, "argocd": ArgoCdDelivery}
INSTALLER_KINDS = (KIND,)


def delivery_of(description: Description) -> Delivery:
    return _DELIVERIES[description.delivery](description)


def plan_secret_takeover(kube: Kube, description: Description, live: Live) -> Plan:
    """The plan that marks an adopted cluster's Secrets to be kept, as the chart no longer has them once it is ours."""
    plans = []
    for name in dict.fromkeys(description.adopted.secrets):
        ref = owned.secret_ref(description, name)
        secret = live.get(ref)
        if secret and not covers(secret, {"metadata": {"annotations": owned.KEEP}}):
            metadata = untracked(secret)
            metadata["annotations"].update(owned.KEEP)
            change = Change(Action.UPDATE, ref, impact=Impact.NONE, detail="takes it out of the release, unchanged")
            plans.append(Plan((change,), calls=(partial(kube.patch, ref, {"metadata": metadata}),)))
    return Plan.of(plans)
