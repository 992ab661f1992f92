"""The deliveries by name, and what holds whichever a description names."""

from ..._config.description.cluster import Description
from .argocd.applications import KIND
from .argocd.delivery import ArgoCdDelivery
from .argocd.tracking import remove_finalizers as before_deletion
from .helm import HelmDelivery
from .interface import Delivery

__all__ = ["INSTALLER_KINDS", "before_deletion", "delivery_of"]

_DELIVERIES: dict[str, type[Delivery]] = {"helm": HelmDelivery, "argocd": ArgoCdDelivery}
INSTALLER_KINDS = (KIND,)


def delivery_of(description: Description) -> Delivery:
    return _DELIVERIES[description.delivery](description)
