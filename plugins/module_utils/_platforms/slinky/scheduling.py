"""Where the control plane's pods may run."""

from __future__ import annotations

from ..._model.description.cluster import Description
from ..._model.description.common import tolerations
from ..._model.objects import Object


def control_plane(description: Description) -> Object:
    plane = description.control_plane
    return {"nodeSelector": plane.node_selector, "tolerations": tolerations(plane.tolerations)}
