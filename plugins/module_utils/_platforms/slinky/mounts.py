"""What a Slinky cluster's workers and login pods mount, and would mount."""

from collections.abc import Iterable, Iterator

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..base.mounts import Mounts, PodMounts, of_pod
from . import names
from .values import enabled


def pod_mounts(description: Description, values: Object, sets: Iterable[Object]) -> Iterator[PodMounts]:
    """The mounts of `sets`, the NodeSets and LoginSets that run. One that goes altogether has a guard of its own."""
    running = {Ref.of(each).name: each["spec"] for each in sets}
    for kind, container, name in (("nodeset", "slurmd", names.node_set), ("loginset", "login", names.login_set)):
        for key, own in enabled(values, f"{kind}s").items():
            if spec := running.get(name(description, key)):
                entry = merge(dig(values, f"{kind}Defaults", default={}), own)
                before = _mounts(dig(spec, "template", "spec"), spec.get(container))
                after = _mounts(entry.get("podSpec"), entry.get(container))
                yield PodMounts(key if kind == "nodeset" else "", before, after)


def _mounts(pod: Object | None, container: Object | None) -> Mounts:
    return of_pod(dig(pod, "volumes", default=[]), dig(container, "volumeMounts", default=[]))
