"""Slinky's releases, and the names and labels that its charts and operator give."""

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.version import Version, image_values
from . import kinds

API = kinds.API
CHARTS = "oci://ghcr.io/slinkyproject/charts"
IMAGES = "ghcr.io/slinkyproject"
HOME = "/home"
OWN_REASONS = "slurm-operator: "
MAX_UNAVAILABLE = "25%"
KUBERNETES = Version(1, 29)
TESTED = (Version(1, 1, 2), Version(1, 2, 0), Version(1, 2, 1))
SLURM_AND_UBUNTU = {(1, 1): ("25.11", "24.04"), (1, 2): ("26.05", "26.04")}

WORKER_PREFIX = "nodeset.slinky.slurm.net/"
STAMP = "slipway.slurm/revision"
"""An annotation that the operator copies to a pod template. A new value restarts the pods, and shows that it has."""


def ref(description: Description, kind: str, name: str = "") -> Ref:
    return Ref(API, kind, name or description.name, description.namespace)


def node_set(description: Description, group: str) -> str:
    return f"{description.name}-worker-{group}"


def login_set(description: Description, key: str) -> str:
    return f"{description.name}-login-{key}"


def state_claim(description: Description) -> str:
    return f"statesave-{description.name}-controller-0"


def pods(container: str, instance: str) -> str:
    return f"app.kubernetes.io/name={container},app.kubernetes.io/instance={instance}"


def chart_version(obj: Object | None) -> Version | None:
    """The version in the chart label. The version label of operator 1.2.0 has Slurm's version instead."""
    return Version.find(dig(obj, "metadata", "labels", "helm.sh/chart", default=""))


def image(description: Description, own: str | None, daemon: str) -> dict[str, str]:
    """A daemon's image values. They are always written out, as a second NodeSet inherits no image in 1.1."""
    images = description.images
    if own:
        return image_values(own)
    slurm, ubuntu = SLURM_AND_UBUNTU.get(description.version.series, max(SLURM_AND_UBUNTU.values()))
    tag = f"{(images.slurm_version or slurm).removeprefix('v')}-ubuntu{images.ubuntu_version or ubuntu}"
    return {"repository": f"{images.registry or IMAGES}/{daemon}", "tag": tag}


def helper(description: Description) -> Object:
    return {"image": image_values(description.images.helper or "docker.io/library/alpine:latest")}
