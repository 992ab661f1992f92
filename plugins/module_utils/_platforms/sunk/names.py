"""SUNK's locations and images, and what sets its major releases apart."""

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.version import Version, image_values
from ..coreweave import versions

REGISTRY = "sunk.cwcr.io"
MAX_UNAVAILABLE = "10%"
CHARTS = f"oci://{REGISTRY}/charts"
IMAGES = "ghcr.io/coreweave/slurm-containers"
HOME = "/mnt/home"
OLDEST = Version(6, 0)
NEWEST_MAJOR = 8
KUBERNETES = Version(1, 25)
"""The first whose CRDs can hold validation rules, as those of 8.x do."""
GRACE = 300
"""Tokens take two or three minutes to arrive, and daemons exit until the one that they need is up."""


def is_8(description: Description) -> bool:
    """Whether it is 8.0 or later, where the operator builds the cluster from one SlurmCluster, and not the chart."""
    return description.version >= (8, 0)


def ours(description: Description, obj: Object, *parts: str) -> bool:
    """Whether the object's name is the cluster's followed by one of the parts."""
    return bool(obj["metadata"]["name"].startswith(tuple(f"{description.name}-{part}" for part in parts)))


def cuda(description: Description) -> str:
    return description.images.cuda_version or ("13.0" if is_8(description) else "12.8")


def image(description: Description, own: str | None, name: str) -> dict[str, str]:
    """The image values that the description changes. A compute definition may bring an image of its own."""
    if own:
        return image_values(own)
    images, chosen = description.images, {}
    if images.registry:
        chosen["repository"] = f"{images.registry}/{name}"
    if images.slurm_version or images.ubuntu_version:
        ubuntu = images.ubuntu_version or ("24.04" if is_8(description) else "22.04")
        chosen["tag"] = f"{versions.slurm_build(description.version, images.slurm_version)}-ubuntu{ubuntu}"
    return chosen


def operator_image(description: Description, version: Version) -> dict[str, str]:
    """The operator's image values. The default of 8.x is in a registry that only CoreWeave's own clusters reach."""
    images = description.images
    if images.operator:
        return image_values(images.operator)
    registry = images.registry or (REGISTRY if description.outside_coreweave and version >= (8, 0) else None)
    return {"repository": f"{registry}/operator"} if registry else {}
