"""Following a roll that SUNK's operator makes by itself."""

from datetime import datetime
from functools import partial

from ..._core.clock import Stopwatch
from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.readiness import find_condition
from ..base.upgrade import Rollout
from . import nodesets


def rollout() -> Rollout:
    return Rollout(partial(nodesets.rolled_out, Stopwatch()), worker_image, _outdated)


def image_in(pod: Object | None, container: str) -> str:
    """The image of a container in a pod or a pod template."""
    containers = dig(pod, "spec", "containers", default=[])
    return str(next((each.get("image", "") for each in containers if each["name"] == container), ""))


def worker_image(node_set: Object | None) -> str:
    return image_in(dig(node_set, "spec", "template"), "slurmd")


def chosen(pod: Object) -> datetime | None:
    marked = find_condition(pod, "SlurmDelete")
    if (marked.get("status"), marked.get("reason")) != ("True", "RollingDeleteScheduled"):
        return None
    return datetime.fromisoformat(marked["lastTransitionTime"])


def _outdated(pod: Object, node_set: Object) -> bool:
    """Whether a pod is to be replaced. No status names the revision, so only a new image shows before it is picked.

    A mirror's admission webhook may rewrite the registry in a pod's image, so that is left out.
    """
    has, wanted = (each.rpartition("/")[2] for each in (image_in(pod, "slurmd"), worker_image(node_set)))
    return has != wanted or chosen(pod) is not None
