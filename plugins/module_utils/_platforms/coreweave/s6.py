"""SUNK's s6 services: their rules, and the list that SunkCluster and the 8.x chart take."""

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from ..._config.description.rules import conflict, missing
from ..._config.description.services import S6
from ..._core.findings import Finding, Id, blocker
from ..._core.objects import Object
from ..._core.tree import pruned

# The names end up on a package manager's command line, perhaps with a version or an architecture.
_PACKAGE = re.compile(r"[a-z0-9][A-Za-z0-9+.:=~/_-]*")


def listed(services: Sequence[S6], target: str = "") -> list[Object]:
    """SunkCluster's list. With a `target`, the services of that kind of pod, without the key `targets`."""
    entries = (
        {
            "name": each.name,
            "type": each.type,
            "targets": None if target else list(dict.fromkeys(each.targets)),
            "script": each.script,
            "packages": list(each.packages),
            "depends": list(each.depends),
            "timeoutUp": each.timeout_up,
            "timeoutDown": each.timeout_down,
        }
        for each in services
        if not target or target in each.targets
    )
    return list(map(pruned, entries))


def check(services: Sequence[S6], timeouts: bool = True) -> Iterator[Finding]:
    """The services' mistakes. Turn `timeouts` off for charts before 8.0, which demand none."""
    by_name = {each.name: each for each in services}
    for index, service in enumerate(services):
        path = f"slipway_s6[{index}]"
        yield from _content(service, path)
        yield from _timeouts(service, path, timeouts)
        yield from _dependencies(service, path, by_name)
    try:
        TopologicalSorter({each.name: each.depends for each in services}).prepare()
    except CycleError as error:
        reason = f"The services wait for each other: {' needs '.join(reversed(error.args[1]))}."
        yield blocker(Id.S6_CYCLE, "slipway_s6", reason, "Remove one of these dependencies.")


def _content(service: S6, path: str) -> Iterator[Finding]:
    if not service.targets:
        yield missing(f"{path}.targets", "The service runs nowhere.", "List login, compute or both.")
    if service.script and service.packages:
        yield conflict(f"{path}.packages", "A service has a script or packages, not both.", "Make two services of it.")
    elif service.packages and service.type == "longrun":
        yield conflict(f"{path}.packages", "Only a oneshot service installs packages.", "Set type to oneshot.")
    elif not service.script and not service.packages:
        yield missing(f"{path}.script", "The service has nothing to do.", "Give it a script, or packages.")
    if not all(_PACKAGE.fullmatch(name) for entry in service.packages for name in entry.split()):
        fix = "Write names such as jq or jq=1.7.1-3, and use a script for anything else."
        yield blocker(Id.INVALID_VALUE, f"{path}.packages", "One of these is not a package's name.", fix)


def _timeouts(service: S6, path: str, required: bool) -> Iterator[Finding]:
    if service.type == "oneshot" and service.timeout_down is not None:
        yield conflict(f"{path}.timeout_down", "Only a longrun service is ever stopped.", "Remove timeout_down.")
    if not required or service.timeout_up is not None:
        return
    if service.type == "oneshot" and service.script:
        yield missing(f"{path}.timeout_up", "A oneshot script needs a time limit.", "Set it, in milliseconds.")
    elif service.type == "longrun" and service.timeout_down is None:
        fix = "Set timeout_up or timeout_down, in milliseconds."
        yield missing(f"{path}.timeout_up", "A longrun service needs a time limit.", fix)


def _dependencies(service: S6, path: str, by_name: dict[str, S6]) -> Iterator[Finding]:
    for name in service.depends:
        if name not in by_name:
            fix = "Add that service, or correct the name."
            yield blocker(Id.S6_UNKNOWN_DEPENDENCY, f"{path}.depends", f"No service is named '{name}'.", fix)
        elif lacking := [target for target in service.targets if target not in by_name[name].targets]:
            reason = f"'{name}' does not run on {' or '.join(lacking)} pods, where this service needs it."
            yield blocker(Id.S6_UNKNOWN_DEPENDENCY, f"{path}.depends", reason, f"Add that target to '{name}'.")
