"""The versions and images that an upgrade moves, as a platform reports them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..._core.objects import Object
from ..._core.version import slurm_release


class ImageRole(StrEnum):
    """The parts of a cluster, in the order in which Slurm is upgraded. slurmrestd goes with slurmctld."""

    ACCOUNTING = "slurmdbd"
    CONTROLLER = "slurmctld"
    WORKERS = "workers"
    LOGIN = "login"


@dataclass(frozen=True)
class ImageChange:
    """The image that a daemon or group runs, and the one that it should.

    `pin` is the overrides that keep `running`. It is empty where the platform cannot keep it, or go back to it.
    """

    tier: ImageRole
    name: str
    running: str
    wanted: str
    pin: Object

    @property
    def keeps_data(self) -> bool:
        return self.name in (ImageRole.ACCOUNTING, ImageRole.CONTROLLER)

    @property
    def converts(self) -> bool:
        """Whether its first start may rewrite the database or the state for good, as a tag with no release might."""
        before, after = slurm_release(self.running), slurm_release(self.wanted)
        return self.keeps_data and self.running != self.wanted and (not before or before != after)


@dataclass(frozen=True)
class VersionChanges:
    """The versions that an upgrade moves. The journal keeps them, so that a later run has the same stages.

    `version` and `operator` are the releases that run, and empty if they stay. `together` are the tiers that the
    platform cannot keep back from a new release.
    """

    version: str = ""
    operator: str = ""
    images: tuple[ImageChange, ...] = ()
    together: tuple[ImageRole, ...] = ()

    @property
    def moving(self) -> list[ImageChange]:
        return [each for each in self.images if each.running != each.wanted]

    @property
    def moves(self) -> bool:
        return bool(self.version or self.operator or self.moving)

    def worker_image(self, group: str) -> ImageChange | None:
        """The group's image. A platform with one image for all groups names it `workers`."""
        return next((each for each in self.images if each.name in (f"group {group}", ImageRole.WORKERS)), None)

    def dump(self) -> dict[str, Any]:
        images = [
            {"tier": each.tier, "name": each.name, "running": each.running, "wanted": each.wanted, "pin": each.pin}
            for each in self.images
        ]
        return {"version": self.version, "operator": self.operator, "images": images, "together": list(self.together)}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> VersionChanges:
        images = tuple(
            ImageChange(ImageRole(each["tier"]), each["name"], each["running"], each["wanted"], each["pin"])
            for each in saved["images"]
        )
        return cls(saved["version"], saved["operator"], images, tuple(map(ImageRole, saved["together"])))
