"""Partitions with their defaults filled in."""

from dataclasses import replace

from ..._config.description.cluster import Description
from ..._config.description.compute import Partition

KEEP_STATES = {"ReconfigFlags": "KeepPartState"}
"""For slurm.conf on every platform. Without it, each start of slurmctld opens the partitions that were closed."""


def partitions(description: Description) -> list[Partition]:
    """The cluster's partitions: at least one, and exactly one of them the default."""
    listed = description.partitions or (Partition(name="all"),)
    default = next((each for each in listed if each.default), listed[0])
    return [replace(each, default=each is default) for each in listed]
