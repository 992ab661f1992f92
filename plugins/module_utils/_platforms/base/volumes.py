"""Home and shared volumes as claims and mounts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..._config.description.cluster import Description
from ..._config.description.rules import missing
from ..._config.description.storage import Mount, Volume
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object
from . import owned
from .interface import ClaimNeed


@dataclass(frozen=True)
class Shared:
    """A ReadWriteMany claim and where it is mounted. With a `size`, the claim is ours to make."""

    setting: str
    name: str
    path: str
    claim: str
    size: str | None
    storage_class: str | None
    read_only: bool = False

    @property
    def volume(self) -> Object:
        return {"name": self.name, "persistentVolumeClaim": {"claimName": self.claim}}

    @property
    def mount(self) -> Object:
        return {"name": self.name, "mountPath": self.path, **({"readOnly": True} if self.read_only else {})}

    @property
    def need(self) -> ClaimNeed:
        return ClaimNeed(self.setting, self.claim, bool(self.size), True, self.storage_class, self.read_only)


def _shared(description: Description, setting: str, name: str, path: str, volume: Volume, read_only: bool) -> Shared:
    storage_class = volume.storage_class or description.storage.storage_class
    claim = volume.claim or f"{description.name}-{name}"
    return Shared(setting, name, path.rstrip("/"), claim, volume.size, storage_class, read_only)


def mounted(description: Description, setting: str, mounts: Sequence[Mount]) -> list[Shared]:
    return [
        _shared(description, f"{setting}[{index}]", each.name or _name(each.path), each.path, each, each.read_only)
        for index, each in enumerate(mounts)
    ]


def everywhere(description: Description, home_path: str) -> list[Shared]:
    """What login and worker pods both mount. `home_path` is the platform's default."""
    home = description.storage.home
    shared = mounted(description, "slipway_storage.shared", description.storage.shared)
    if not home.claim and not home.size:
        return shared
    return [_shared(description, "slipway_storage.home", "home", home.path or home_path, home, False), *shared]


def home_root(description: Description, default: str) -> str:
    return (description.storage.home.path or default).rstrip("/")


def home_mount(description: Description, default: str) -> str | None:
    """Where the home volume is mounted, if there is one."""
    home = description.storage.home
    return home_root(description, default) if home.claim or home.size else None


def pod_values(shared: Sequence[Shared]) -> Object:
    return {"volumes": [each.volume for each in shared], "volumeMounts": [each.mount for each in shared]}


def claims(description: Description, volumes: Iterable[Shared]) -> list[Object]:
    by_claim = {each.claim: each for each in volumes}.values()
    return [
        owned.claim(description, each.claim, each.size, each.storage_class, "ReadWriteMany")
        for each in by_claim
        if each.size
    ]


def check_home(description: Description) -> Iterator[Finding]:
    home = description.storage.home
    if (home.path or home.storage_class) and not (home.claim or home.size):
        yield missing("slipway_storage.home.size", "The home volume has no claim and no size.", "Give one of them.")


def clashes(volumes: Iterable[Shared]) -> Iterator[Finding]:
    """Volumes of one pod that share a name or a path."""
    owners: dict[str, str] = {}
    for volume in volumes:
        for key in (volume.name, volume.path):
            if key and owners.setdefault(key, volume.setting) != volume.setting:
                reason = f"'{key}' is also used by {owners[key]}."
                yield blocker(Id.DUPLICATE, volume.setting, reason, "Give each volume its own name and path.")
                break


def _name(path: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", path.lower())[-63:].strip("-") or "shared"
