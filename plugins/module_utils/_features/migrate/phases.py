"""The phases by name."""

from collections.abc import Mapping

from ..._config.description.migrate import DATABASE, IDENTITY, REBUILD, UPGRADE
from .database.phase import DatabasePhase
from .identity.phase import IdentityPhase
from .phase import Phase
from .sunk8.phase import RebuildPhase
from .upgrade import UpgradePhase

PHASES: Mapping[str, Phase] = {
    UPGRADE: UpgradePhase(),
    DATABASE: DatabasePhase(),
    IDENTITY: IdentityPhase(),
    REBUILD: RebuildPhase(),
}
"""In the order that `slipway_migrate.stop_after` refers to."""
