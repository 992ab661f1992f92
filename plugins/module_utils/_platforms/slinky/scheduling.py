"""Where the control plane's pods may run."""

from ..._config.description.cluster import Description
from ..._config.description.common import tolerations
from ..._core.objects import Object


def control_plane(description: Description) -> Object:
    plane = description.control_plane
    return {"nodeSelector": plane.node_selector, "tolerations": tolerations(plane.tolerations)}
