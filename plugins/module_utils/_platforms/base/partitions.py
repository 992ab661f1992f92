"""Partitions with their defaults filled in."""

from dataclasses import replace

from ..._config.description.cluster import Description
from ..._config.description.compute import Partition


def state_defaults(description: Description) -> dict[str, str]:
    """The default for slurm.conf without which each start of slurmctld opens the partitions that were closed.

    It came after adopt's first format, whose `left_out` cannot list it, so such an inventory does not get it.
    """
    return {} if description.adopted.is_format_1 else {"ReconfigFlags": "KeepPartState"}


def partitions(description: Description) -> list[Partition]:
    """The cluster's partitions: at least one, and exactly one of them the default."""
    listed = description.partitions or (Partition(name="all"),)
    default = next((each for each in listed if each.default), listed[0])
    return [replace(each, default=each is default) for each in listed]
