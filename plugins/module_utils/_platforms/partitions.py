"""Partitions with their defaults filled in."""

from __future__ import annotations

from dataclasses import replace

from .._model.description.cluster import Description
from .._model.description.compute import Partition


def partitions(description: Description) -> list[Partition]:
    """At least one, exactly one of them the default."""
    listed = description.partitions or (Partition(name="all"),)
    default = next((each for each in listed if each.default), listed[0])
    return [replace(each, default=each is default) for each in listed]
