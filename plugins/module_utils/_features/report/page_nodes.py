"""The page's drawings: the map of nodes by state, and the capacity of topology blocks."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from ..._core.wording import counted
from ..verify.slurm_state import NODE_STATES
from .fleet import Entry
from .markup import folded, table, tag

_DENSE_FROM = 400
_OUT = ("down", "missing", "drained")
_ROWS_OPEN = 12
_BLOCKS_OPEN = 48


def _in_order(name: str) -> list[str]:
    """So that node-10 follows node-9."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def _legend(entries: Mapping[str, str]) -> Element:
    return tag("ul.legend", *(tag("li", tag(f"i.{kind}"), words) for kind, words in entries.items()))


def _tally(states: Sequence[str]) -> dict[str, str]:
    counts = Counter(states)
    return {state: f"{counts[state]:,} {state}" for state in NODE_STATES if counts[state]}


def node_map(entries: Sequence[Entry]) -> Iterator[Element]:
    groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for entry in entries:
        groups[entry["group"]] += [(name, entry["state"]) for name in entry["nodes"]]
    states = [state for nodes in groups.values() for _, state in nodes]
    yield tag("h3", "Nodes")
    yield _legend(_tally(states)) if states else tag("p.quiet", "Slurm has no nodes.")
    for group, nodes in sorted(groups.items(), key=lambda each: (not each[0], each[0])):
        title = group or "Without a pod"
        cells = (
            tag(f"i.{state}", title=f"{name}: {state}") for name, state in sorted(nodes, key=lambda x: _in_order(x[0]))
        )
        spoken = f"{title}: {', '.join(_tally([state for _, state in nodes]).values())}"
        drawn = tag("div.map.dense" if len(states) >= _DENSE_FROM else "div.map", *cells, role="img", aria_label=spoken)
        yield tag("div.group", tag("h4", title, tag("span.quiet", f" {counted(len(nodes), 'node')}")), drawn)
    out = sorted((each for each in entries if each["state"] in _OUT), key=lambda each: _OUT.index(each["state"]))
    if out:
        rows = [
            (_names(each["nodes"]), tag("span", tag(f"i.{each['state']}"), each["state"]), each["reason"])
            for each in out
        ]
        listed = table("Nodes that take no jobs", ("Nodes", "State", "Reason"), rows)
        number = sum(len(each["nodes"]) for each in out)
        yield folded(f"{counted(number, 'node')} out of service", listed, opened=len(rows) <= _ROWS_OPEN)


def _names(names: Sequence[str]) -> Element:
    ordered = sorted(names, key=_in_order)
    text = tag("span", ", ".join(ordered))
    return text if len(names) <= _ROWS_OPEN else folded(f"{ordered[0]} and {len(names) - 1:,} more", text)


def segments(capacity: Entry) -> Iterator[Element]:
    if not (blocks := capacity["blocks"]):
        return
    size = capacity.get("size")
    yield tag("h3", "Segment capacity")
    if size:
        totals = (
            f" of {counted(size, 'node')} could start now: {counted(capacity['nodes'], 'node')} in"
            f" {capacity['usable_blocks']:,} of {counted(len(blocks), 'block')}."
        )
        yield tag("p", tag("strong", counted(capacity["segments"], "segment")), totals)
    spare = {"spare": "idle, left over"} if size else {}
    yield _legend(
        {"idle": "idle, in a segment" if size else "idle", **spare, "busy": "in use or out", "drained": "drained"}
    )
    drawn = tag("ul.blocks", *(_block(block, size) for block in sorted(blocks, key=lambda x: _in_order(x["name"]))))
    yield drawn if len(blocks) <= _BLOCKS_OPEN else folded(f"All {len(blocks):,} blocks", drawn)


def _block(block: Entry, size: int | None) -> Element:
    whole, spare = divmod(block["idle"], size) if size else (0, 0)
    runs = [("idle", size or 0)] * whole + [("spare", spare) if size else ("idle", block["idle"])]
    runs += [("busy", block["size"] - block["idle"] - block["drained"]), ("drained", block["drained"])]
    bar = (tag("span", *(tag(f"i.{kind}") for _ in range(count))) for kind, count in runs if count)
    words = "held by an exclusive job" if block["exclusive"] else f"{block['idle']} of {block['size']} idle"
    words += f", {counted(whole, 'segment')}" if size and not block["exclusive"] else ""
    return tag("li", tag("b", block["name"]), tag("span.quiet", f" {words}"), tag("div.bar", *bar, aria_hidden="true"))
