"""An upgrade's stages. Each applies the wanted description, with the images pinned whose turn has not come."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ..._core.objects import Object
from ..._core.tree import merge
from ..._platforms.base.version_changes import ImageChange, ImageRole, VersionChanges


class RollScope(Enum):
    """Which nodes a roll replaces."""

    CANARY = auto()
    ALL = auto()
    BROKEN = auto()
    """Only those that do not work, as a rollback does."""


@dataclass(frozen=True)
class UpgradeStage:
    """A stage and the images that it moves. `rollback` is the overrides that undo it, or None if nothing can."""

    name: str
    images: tuple[ImageChange, ...]
    overrides: Object
    rollback: Object | None = None
    rolls: RollScope | None = None
    last: bool = False


def cluster_stages(versions: VersionChanges, canary_overrides: Object, rolling: Object) -> list[UpgradeStage]:
    """The stages after the operator's. Under `canary_overrides` at most a canary rolls; `rolling` are for the rest."""
    pinned = versions.moving

    def stage(
        name: str, tiers: Iterable[ImageRole], pace: Object, rolls: RollScope | None = None, first: bool = False
    ) -> UpgradeStage:
        images = tuple(each for each in versions.moving if each.tier in tiers)
        pinned[:] = [each for each in pinned if each not in images]
        overrides = merge(pace, *(each.pin for each in pinned))
        # An older chart is refused by the newer CRDs, or its operator.
        reversible = images and all(each.pin for each in images) and not (first and versions.version)
        rollback = merge(overrides, canary_overrides, *(each.pin for each in images)) if reversible else None
        return UpgradeStage(name, images, overrides, rollback, rolls)

    if ImageRole.WORKERS in versions.together:
        whole = stage("cluster", versions.together, rolling, RollScope.ALL, first=True)
        return [whole, UpgradeStage("finish", (), {}, last=True)]
    stages = []
    if versions.version:
        name = "control-plane" if versions.together else "chart"
        stages.append(stage(name, versions.together, canary_overrides, first=True))
    for tier in (ImageRole.ACCOUNTING, ImageRole.CONTROLLER):
        if any(each.tier is tier for each in pinned):
            stages.append(stage(tier.value, [tier], canary_overrides))
    stages.append(stage("canary", [ImageRole.WORKERS], canary_overrides, RollScope.CANARY))
    stages.append(stage("workers", [ImageRole.WORKERS], rolling, RollScope.ALL))
    login = stage("login", [ImageRole.LOGIN], {})
    return [*stages, UpgradeStage("login" if login.images else "finish", login.images, {}, login.rollback, last=True)]
