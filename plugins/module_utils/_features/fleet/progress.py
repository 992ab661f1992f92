"""Where a fleet's run stands, from what its hosts have registered."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .waves import Member, conflicts, not_reached, waves

Result = Mapping[str, Any]
Results = Mapping[str, Sequence[Result]]


@dataclass(frozen=True)
class Progress:
    """`due` are the clusters whose turn it is. `by_host` has a result for each, as the report takes them."""

    waves: list[list[str]]
    due: list[str]
    by_host: dict[str, dict[str, Any]]


def progress(places: Results, operators: Results, turns: Results) -> Progress:
    """From the results of wave_info, of operator_info and of each turn so far. With no places, only the conflicts."""
    place, operator, turn = (
        {host: _last(each.get(host, ())) for host in operators} for each in (places, operators, turns)
    )
    members = [_member(host, place[host], operator[host]) for host in operators]
    order = waves(members) if places else []
    by_host = {host: {"wave": number, **_fault(place[host])} for number, wave in enumerate(order, 1) for host in wave}
    for host, finding in conflicts(members):
        own = by_host.setdefault(host, {})
        _add(own, finding.as_dict())
        own.update(failed=True, msg=f"{own.get('msg', '')}\n{finding}".strip())
    culprits, stopped_at, due = [host for host, own in by_host.items() if own.get("failed")], 0, list[str]()
    for number, wave in enumerate(order, 1):
        if culprits or (due := [host for host in wave if turn[host] is None]):
            break
        culprits, stopped_at = [host for host in wave if _fault(turn[host])], number
    for host in chain.from_iterable(order if culprits else ()):
        if turn[host] is None and host not in culprits:
            # Its own turn would have said that it cannot be reached.
            by_host[host].update(_fault(operator[host]))
            _add(by_host[host], not_reached(culprits, stopped_at).as_dict())
    return Progress(order, due, by_host)


def _last(results: Sequence[Result]) -> Result | None:
    return next((each for each in reversed(results) if not each.get("skipped")), None)


def _member(host: str, place: Result | None, operator: Result | None) -> Member:
    return Member(host, **(place or {}).get("place", {}), **(operator or {}).get("uses", {}))


def _fault(result: Result | None) -> dict[str, Any]:
    if not result or not (result.get("failed") or result.get("unreachable")):
        return {}
    return {key: result[key] for key in ("failed", "unreachable", "msg", "findings") if key in result}


def _add(result: dict[str, Any], finding: Mapping[str, str]) -> None:
    result["findings"] = [*result.get("findings", ()), finding]
