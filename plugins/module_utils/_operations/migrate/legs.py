"""The legs by name."""

from __future__ import annotations

from collections.abc import Mapping

from ..._model.description.migrate import DATABASE, IDENTITY, REBUILD, UPGRADE
from .database import DatabaseLeg
from .identity import IdentityLeg
from .leg import Leg
from .rebuild import RebuildLeg
from .upgrade import UpgradeLeg

LEGS: Mapping[str, Leg] = {
    UPGRADE: UpgradeLeg(),
    DATABASE: DatabaseLeg(),
    IDENTITY: IdentityLeg(),
    REBUILD: RebuildLeg(),
}
