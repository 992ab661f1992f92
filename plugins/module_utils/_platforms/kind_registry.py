"""Every platform's custom kinds.

This is apart from `registry` so that the generic modules, which guard these kinds too, load no platform.
"""

from .coreweave import kinds as coreweave
from .slinky import kinds as slinky

KINDS = (*slinky.KINDS, *coreweave.KINDS)

LOSSES = {kind.name: kind.loss for kind in KINDS if kind.loss}
DATABASE_KINDS = tuple(kind.name for kind in KINDS if kind.database)
