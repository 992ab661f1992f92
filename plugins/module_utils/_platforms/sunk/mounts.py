"""What a SUNK cluster's workers and login pods mount, by its values."""

from collections.abc import Iterator
from typing import Any

from ..._core.objects import Object
from ..._core.tree import dig
from ..base.mounts import Mounts, PodMounts, claim, of_pod
from ..base.read_back import entries, maps
from . import compute

_LOGIN_PODS = ("userPods", "groupPods")


def pod_mounts(before: Object, old_major: int, after: Object, new_major: int) -> Iterator[PodMounts]:
    """The mounts before and after, of the groups and login pods that both values have."""
    for key in compute.enabled(before):
        if key in compute.enabled(after):
            yield PodMounts(key, _workers(before, key), _workers(after, key))
    if _has_login(before, old_major) and _has_login(after, new_major):
        for kind in _LOGIN_PODS:
            yield PodMounts("", _login(before, old_major, kind), _login(after, new_major, kind))


def _has_login(values: Object, major: int) -> bool:
    return bool(dig(values, "login", "groups") if major >= 8 else dig(values, "login", "enabled", default=True))


def _workers(values: Object, key: str) -> Mounts:
    nodes = entries(dig(values, "compute", "nodes"))
    listed = dig(nodes, key, "definitions")
    definitions = [nodes.get(str(name)) for name in listed] if isinstance(listed, list) else []
    return _mounts(values, values.get("global"), values.get("compute"), *definitions, nodes[key])


def _login(values: Object, major: int, kind: str) -> Mounts:
    if major >= 8:
        return _mounts(values, dig(values, "login", "common", "pod"), dig(values, "login", kind, "pod"))
    return _mounts(values, values.get("global"), values.get("compute"), values.get("login"))


def _mounts(values: Object, *sections: Any) -> Mounts:
    """One kind of pod's mounts. The chart joins these sections' lists, and adds the claims of `storage`."""
    volumes = [each for one in sections for each in maps(dig(one, "volumes"))]
    mounts = [each for one in sections for each in maps(dig(one, "volumeMounts"))]
    claims = maps(values.get("storage"))
    stored = {str(each.get("mountPath")).rstrip("/"): claim(str(each.get("name"))) for each in claims}
    return {**stored, **of_pod(volumes, mounts)}
