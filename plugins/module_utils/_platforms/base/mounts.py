"""The volumes that workers and login pods mount, and the hazard of taking one from its path."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard
from ..._core.tree import dig
from ..._core.wording import listed
from . import volumes
from .read_back import maps

Mounts = Mapping[str, str]
"""The data at each path, in words that also identify it."""

# These hold nothing that outlives a pod.
_NO_DATA = ("emptyDir", "ephemeral", "configMap", "secret", "projected", "downwardAPI", "image")


@dataclass(frozen=True)
class PodMounts:
    """What one kind of pod mounts now, and would mount. `group` is the node group, and empty for login pods."""

    group: str
    before: Mounts
    after: Mounts


@dataclass(frozen=True)
class UnmountFinding(Finding):
    """A finding about the workers of `groups`, to which an operation adds their jobs."""

    groups: tuple[str, ...] = ()


def claim(name: str) -> str:
    return f"the claim {name}"


def of_pod(pod_volumes: Iterable[Any], mounts: Iterable[Any]) -> Mounts:
    sources = {str(each.get("name")): _source(each) for each in maps(list(pod_volumes))}
    return {
        str(each.get("mountPath")).rstrip("/"): f"the folder {folder} of {source}" if folder else source
        for each in maps(list(mounts))
        if (source := sources.get(str(each.get("name"))))
        for folder in [str(each.get("subPath") or each.get("subPathExpr") or "").strip("/")]
    }


def _source(volume: Mapping[str, Any]) -> str:
    kind = next((key for key, value in volume.items() if key != "name" and value is not None), "emptyDir")
    if kind == "persistentVolumeClaim":
        return claim(dig(volume, kind, "claimName"))
    if kind == "hostPath":
        return f"the hosts' folder {dig(volume, kind, 'path')}"
    if kind == "nfs":
        return f"the NFS export {dig(volume, kind, 'server')}:{dig(volume, kind, 'path')}"
    if kind in _NO_DATA or not isinstance(volume[kind], Mapping):
        return ""
    spec = {key: value for key, value in volume[kind].items() if value and key != "readOnly"}
    return f"the {kind} volume {json.dumps(spec, sort_keys=True)}"


def review(description: Description, home_path: str, pods: Collection[PodMounts]) -> Iterator[Finding]:
    """One hazard for each path that loses its data. `home_path` is the platform's default."""
    described = {each.path: each for each in volumes.everywhere(description, home_path)}
    losses: dict[tuple[str, str], list[PodMounts]] = {}
    for pod in pods:
        for path, data in pod.before.items():
            if pod.after.get(path) != data:
                losses.setdefault((path, data), []).append(pod)
    for (path, data), losing in losses.items():
        if path in described:
            overridden = claim(described[path].claim) == data
            setting = "slipway_overrides" if overridden else described[path].setting
        elif not any(each.group for each in losing):
            setting = "slipway_login.volumes"
        else:
            is_home = path == home_path or data == claim(f"{description.name}-home")
            setting = "slipway_storage.home" if is_home else "slipway_storage.shared"
        yield unmounting(setting, path, data, losing)


def unmounting(setting: str, path: str, data: str, pods: Collection[PodMounts]) -> Finding:
    groups = tuple(each.group for each in pods if each.group)
    where = [f"the workers of {listed(groups)}"] if groups else []
    where += ["login pods"] if any(not each.group for each in pods) else []
    instead = next((each.after[path] for each in pods if path in each.after), "each pod's own disk")
    moved = next((other for each in pods for other, mounted in each.after.items() if mounted == data), None)
    fate = f"moves to {moved}" if moved else "is not deleted, and is not copied"
    reason = f"On {' and '.join(where)}, {path} is {data}, and would become {instead}. The data {fate}."
    fix = "Keep it as it was, at least until no job uses that path."
    found = hazard(Id.VOLUME_UNMOUNTED, setting, reason, fix, subject=path, destroys_data=True)
    return UnmountFinding(**vars(found), groups=groups)
