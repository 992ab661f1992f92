"""Where a fleet's run stands, from what its hosts have registered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .waves import FleetMember, conflicts, not_reached, waves

Registered = Mapping[str, Any]
Results = Mapping[str, Sequence[Registered]]


@dataclass(frozen=True)
class Progress:
    """The waves, the hosts that are `due` next, and a result for each host, as the report takes them."""

    waves: list[list[str]]
    due: list[str]
    by_host: dict[str, dict[str, Any]]


def progress(assignments: Results, operators: Results, outcomes: Results) -> Progress:
    """The progress, from the results of wave_info, operator_info and finished hosts. Without waves, the conflicts."""
    assigned, operator, outcome = (
        {host: _last(each.get(host, ())) for host in operators} for each in (assignments, operators, outcomes)
    )
    members = [_member(host, assigned[host], operator[host]) for host in operators]
    order = waves(members) if assignments else []
    by_host = {
        host: {"wave": number, **_failure(assigned[host])} for number, wave in enumerate(order, 1) for host in wave
    }
    for host, finding in conflicts(members):
        own = by_host.setdefault(host, {})
        _add(own, finding.as_dict())
        own.update(failed=True, msg=f"{own.get('msg', '')}\n{finding}".strip())
    failed, stopped_at, due = [host for host, own in by_host.items() if own.get("failed")], 0, list[str]()
    for number, wave in enumerate(order, 1):
        if failed or (due := [host for host in wave if outcome[host] is None]):
            break
        failed, stopped_at = [host for host in wave if _failure(outcome[host])], number
    for host in chain.from_iterable(order if failed else ()):
        if outcome[host] is None and host not in failed:
            # Its own tasks would have said that it cannot be reached.
            by_host[host].update(_failure(operator[host]))
            _add(by_host[host], not_reached(failed, stopped_at).as_dict())
    return Progress(order, due, by_host)


def _last(results: Sequence[Registered]) -> Registered | None:
    return next((each for each in reversed(results) if not each.get("skipped")), None)


def _member(host: str, assigned: Registered | None, operator: Registered | None) -> FleetMember:
    uses = dict((operator or {}).get("uses", {}))
    return FleetMember(host, **(assigned or {}).get("place", {}), requirements=uses.pop("wishes", {}), **uses)


def _failure(result: Registered | None) -> dict[str, Any]:
    if not result or not (result.get("failed") or result.get("unreachable")):
        return {}
    return {key: result[key] for key in ("failed", "unreachable", "msg", "findings") if key in result}


def _add(result: dict[str, Any], finding: Mapping[str, str]) -> None:
    result["findings"] = [*result.get("findings", ()), finding]
