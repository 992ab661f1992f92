"""The Task of a module that takes a cluster's description. `modules/rotate.py` is a short example."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from .._cluster.description import read
from .._config.description.cluster import Description
from .._core.findings import Finding
from .._engine.gate import connect, require_allowed
from .._engine.operation import Operation, Result
from .._engine.runner import run_operation
from .._platforms import registry
from .task import Context, Outcome, Params, Task

__all__ = ["Context", "Description", "Operation", "Outcome", "Params"]

_OPTIONS = {"description": {"type": "dict", "required": True}, "inventory_name": {"type": "str", "default": ""}}
_PATHS = tuple(
    f"description.{section}.{name}"
    for section in ("charts", "migrate.charts")
    for name in ("repository", "crds", "operator", "cluster", "ca_file")
)
CHART_PATHS = (*_PATHS, *(path.replace(".", ".defaults.", 1) for path in _PATHS))


def described_task(
    run: Callable[[Params, Context, Description], Operation | Outcome],
    options: Mapping[str, Any] | None = None,
    *,
    whole: Callable[[Params], bool] = lambda params: True,
    null_is_empty: Sequence[str] = (),
) -> Task:
    """A Task that checks the description, connects, and calls `run`. An Operation that `run` returns is carried out.

    Unless `whole` is true of the parameters, the description need only be readable.
    """

    def connected(params: Params, context: Context) -> Outcome:
        description = connect(context, params["description"], params["inventory_name"], whole(params))
        returned = run(params, context, description)
        return returned if isinstance(returned, Outcome) else outcome_of(run_operation(returned))

    spec = {**_OPTIONS, **(options or {})}
    return Task(spec, connected, paths=CHART_PATHS, preload=("kubernetes",), null_is_empty=null_is_empty)


def outcome_of(result: Result, values: Mapping[str, Any] | None = None) -> Outcome:
    return Outcome(result.plan, values or {}, changed=result.wrote)


def offline_task(run: Callable[[Params, Context], Outcome], options: Mapping[str, Any] | None = None) -> Task:
    """A Task that asks no cluster, and whose `run` reads the description itself."""
    return Task({**_OPTIONS, **(options or {})}, run)


def read_for_output(params: Params, context: Context) -> tuple[Description, list[Finding], PurePath]:
    """The checked description, its findings and the host's output folder, for a module that writes files."""
    # No credential reaches a file, and masking one that is also a plain word, such as "slurm", would spoil it.
    description, unreadable = read(params["description"], params["inventory_name"], context.hidden_in_errors.add)
    findings = require_allowed(description, registry.check(description, unreadable))
    host = (params["inventory_name"] or description.name).replace("/", "_")
    return description, findings, PurePath(description.output_dir, host)
