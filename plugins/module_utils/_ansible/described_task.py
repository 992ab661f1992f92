"""The Task of a module that takes a cluster's description."""

from collections.abc import Callable, Mapping
from typing import Any

from .task import Context, Outcome, Params, Task

_PATHS = tuple(
    f"description.{section}.{name}"
    for section in ("charts", "migrate.charts")
    for name in ("repository", "crds", "operator", "cluster", "ca_file")
)
CHART_PATHS = (*_PATHS, *(path.replace(".", ".defaults.", 1) for path in _PATHS))


def described_task(
    run: Callable[[Params, Context], Outcome], options: Mapping[str, Any] | None = None, *, offline: bool = False
) -> Task:
    return Task(
        argument_spec={
            "description": {"type": "dict", "required": True},
            "inventory_name": {"type": "str", "default": ""},
            **(options or {}),
        },
        run=run,
        paths=() if offline else CHART_PATHS,
        preload=() if offline else ("kubernetes",),
    )
