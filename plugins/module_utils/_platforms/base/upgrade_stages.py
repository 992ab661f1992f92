"""An upgrade as legs. Each applies the wanted description, with the images whose turn has not come held back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from ..._core.objects import Object
from ..._core.tree import merge
from ..._core.version import slurm_release


class Tier(StrEnum):
    """In Slurm's order. slurmrestd goes with slurmctld."""

    ACCOUNTING = "slurmdbd"
    CONTROLLER = "slurmctld"
    WORKERS = "workers"
    LOGIN = "login"


@dataclass(frozen=True)
class Image:
    """`pin` is the overrides that keep `running`; it is empty where the platform cannot keep it, or go back to it."""

    tier: Tier
    name: str
    running: str
    wanted: str
    pin: Object

    @property
    def keeps_data(self) -> bool:
        return self.name in (Tier.ACCOUNTING, Tier.CONTROLLER)

    @property
    def converts(self) -> bool:
        """Its first start may rewrite the database or the state for good. A tag with no release in it might."""
        before, after = slurm_release(self.running), slurm_release(self.wanted)
        return self.keeps_data and self.running != self.wanted and (not before or before != after)


@dataclass(frozen=True)
class Origin:
    """Where an upgrade starts. The journal keeps it, so that a later run takes the same route.

    `version` and `operator` are the releases that run, and empty if they stay. `together` are the tiers that the
    platform cannot hold back from a new release.
    """

    version: str = ""
    operator: str = ""
    images: tuple[Image, ...] = ()
    together: tuple[Tier, ...] = ()

    @property
    def moving(self) -> list[Image]:
        return [each for each in self.images if each.running != each.wanted]

    @property
    def moves(self) -> bool:
        return bool(self.version or self.operator or self.moving)

    def worker_image(self, group: str) -> Image | None:
        """A platform with one image for all groups names it after the tier."""
        return next((each for each in self.images if each.name in (f"group {group}", Tier.WORKERS)), None)

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Origin:
        images = tuple(Image(**{**each, "tier": Tier(each["tier"])}) for each in saved["images"])
        return cls(saved["version"], saved["operator"], images, tuple(map(Tier, saved["together"])))


class Reach(StrEnum):
    """How far a roll goes. MEND replaces only the nodes that do not work."""

    CANARY = "canary"
    ALL = "all"
    MEND = "mend"


@dataclass(frozen=True)
class Leg:
    """`undo` is the overrides that take `images` back, and None where the platform has no way back."""

    name: str
    images: tuple[Image, ...]
    overrides: Object
    undo: Object | None = None
    reach: Reach | None = None
    last: bool = False


def legs(origin: Origin, canary_overrides: Object, rolling: Object) -> list[Leg]:
    """Under `canary_overrides` at most a canary rolls, and `rolling` are the overrides for the other nodes."""
    held = origin.moving

    def leg(name: str, tiers: Iterable[Tier], poll: Object, reach: Reach | None = None, first: bool = False) -> Leg:
        images = tuple(each for each in origin.moving if each.tier in tiers)
        held[:] = [each for each in held if each not in images]
        overrides = merge(poll, *(each.pin for each in held))
        # An older chart is refused by the newer CRDs, or its operator.
        reversible = images and all(each.pin for each in images) and not (first and origin.version)
        undo = merge(overrides, canary_overrides, *(each.pin for each in images)) if reversible else None
        return Leg(name, images, overrides, undo, reach)

    if Tier.WORKERS in origin.together:
        return [leg("cluster", origin.together, rolling, Reach.ALL, first=True), Leg("finish", (), {}, last=True)]
    route = []
    if origin.version:
        route.append(
            leg("control-plane" if origin.together else "chart", origin.together, canary_overrides, first=True)
        )
    for tier in (Tier.ACCOUNTING, Tier.CONTROLLER):
        if any(each.tier is tier for each in held):
            route.append(leg(tier.value, [tier], canary_overrides))
    route.append(leg("canary", [Tier.WORKERS], canary_overrides, Reach.CANARY))
    route.append(leg("workers", [Tier.WORKERS], rolling, Reach.ALL))
    login = leg("login", [Tier.LOGIN], {})
    return [*route, Leg("login" if login.images else "finish", login.images, {}, login.undo, last=True)]
