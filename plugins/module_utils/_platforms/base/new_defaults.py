"""Defaults that came after adopt's first format."""

from collections.abc import Mapping

from ..._config.description.cluster import Description


def new_defaults(description: Description, defaults: Mapping[str, str]) -> dict[str, str]:
    """The defaults, or none for an inventory of that format, whose `left_out` cannot list them."""
    return {} if description.adopted.is_format_1 else dict(defaults)
