"""Which workers cannot share a job, because of their Slurm releases.

From 25.11, an srun inside an allocation is not told the allocation's oldest protocol: `build_job_info_resp` in Slurm's
stepmgr.c leaves `start_protocol_ver` out. So it launches tasks in its own protocol, which an older slurmd refuses.
"""

from collections.abc import Callable, Mapping, Sequence

from ..._core.version import slurm_release
from .workers import WorkerGroup, WorkerPod

FIRST_INCOMPATIBLE = "25.11"


def incompatible(one: str | None, other: str | None) -> bool:
    """Whether a job on nodes of both releases can fail. False if either is unknown."""
    return bool(one and other and one != other and max(one, other) >= FIRST_INCOMPATIBLE)


def same_image(one: str, other: str) -> bool:
    """Whether they match apart from the registry, which a mirror's admission webhook may rewrite in a pod."""
    return one.rpartition("/")[2] == other.rpartition("/")[2]


def _reported(worker: WorkerPod) -> str | None:
    return slurm_release(f":{worker.node.version}") if worker.node else None


def of_another_release(
    groups: Sequence[WorkerGroup], images: Mapping[str, str], controller: Callable[[], str | None]
) -> set[str]:
    """The nodes that cannot work beside those with their group's image in `images`.

    If that image's tag names no release, a node that runs the image tells. Until one does, it is taken to have
    slurmctld's, which `controller` gives.
    """
    found = set()
    for group in (each for each in groups if each.name in images):
        image = images[group.name]
        if others := [each for each in group.workers if not same_image(each.image, image)]:
            named = slurm_release(image)
            running = (_reported(each) for each in group.workers if each.healthy and same_image(each.image, image))
            wanted = named or next(running, None) or controller()
            found |= {
                each.name
                for each in others
                if incompatible((named and slurm_release(each.image)) or _reported(each), wanted)
            }
    return found
