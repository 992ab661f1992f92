"""The reasons for which this product drains a node. It resumes no node that has another."""

from . import workers

PREFIX = "slipway: "
SCALE_IN = f"{PREFIX}scale-in"
REFRESH = f"{PREFIX}new resources"
DESTROY = f"{PREFIX}destroy"
DRAIN = f"{PREFIX}drain"
MIGRATE = f"{DRAIN}: migration"
"""The resume playbook lifts it too, which matters after a restore of the backup from a migration."""

PASSING = (SCALE_IN, REFRESH, DESTROY)
"""Drains that have no purpose once the cluster is as described."""

OF_RUNS = (*PASSING, MIGRATE, workers.REASON)
"""How the drains start that a run lifts by itself."""
