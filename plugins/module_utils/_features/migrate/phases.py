"""The legs by name."""

from __future__ import annotations

from collections.abc import Mapping

from ..._config.description.migrate import DATABASE, IDENTITY, REBUILD, UPGRADE
from .database.phase import DatabaseLeg
from .identity.phase import IdentityLeg
from .phase import Leg
from .sunk8.phase import RebuildLeg
from .upgrade import UpgradeLeg

LEGS: Mapping[str, Leg] = {
    UPGRADE: UpgradeLeg(),
    DATABASE: DatabaseLeg(),
    IDENTITY: IdentityLeg(),
    REBUILD: RebuildLeg(),
}
