"""Defaults that came after adopt's first format."""

from __future__ import annotations

from collections.abc import Mapping

from ..._config.description.cluster import Description


def new_defaults(description: Description, defaults: Mapping[str, str]) -> dict[str, str]:
    """Empty for an inventory of that format: its `left_out` cannot list them, and its cluster is to stay as it is."""
    return {} if description.adopted.is_format_1 else dict(defaults)
