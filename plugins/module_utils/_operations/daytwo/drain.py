"""Taking nodes out of service and back, by node, group or cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..._model.findings import Failure, Finding, blocker, note, warning
from ..._model.hostlist import hosts
from ..._model.plan import Plan
from ..._model.slurm import Node, listed, running_on
from ..cluster import reasons
from ..cluster.polling import until
from ..cluster.survey import Survey
from ..cluster.usable import node_change
from .running import nodes_by_group


@dataclass(frozen=True)
class Selection:
    """Nodes and node groups by name. With neither, the whole cluster."""

    nodes: frozenset[str] = frozenset()
    groups: Sequence[str] = ()

    @classmethod
    def of(cls, nodes: object, groups: Sequence[str] | None) -> Selection:
        """From the module's options, which are None where they are not given."""
        text = ",".join(map(str, nodes)) if isinstance(nodes, list) else "" if nodes is None else str(nodes)
        try:
            named = hosts(text.replace(" ", ""))
        except ValueError:
            reason, fix = "This is not a Slurm host list.", "Write it like cpu-[0-3],gpu-7."
            raise Failure(blocker("invalid-value", "slipway_drain_nodes", reason, fix)) from None
        if (nodes is None and groups is None) or text.strip().upper() == "ALL":
            return cls()
        chosen = [name.strip() for name in groups or () if name.strip()]
        if not named and not chosen:
            path = "slipway_drain_groups" if nodes is None else "slipway_drain_nodes"
            fix = "Name nodes or groups. For the whole cluster, set slipway_drain_nodes to ALL."
            raise Failure(blocker("empty-selection", path, "This is given, and names no node.", fix))
        return cls(named, chosen)


def plan_drain(seen: Survey, selection: Selection, why: str, wait: bool) -> Plan:
    if not why.isprintable() or '"' in why:
        fix = "Write one line with no double quote."
        raise Failure(blocker("invalid-value", "slipway_drain_reason", "Slurm would not keep this reason.", fix))
    nodes = _selected(seen, selection)
    reason = f"{reasons.DRAIN}: {why}" if why else reasons.DRAIN
    # Another run or the operator would lift these drains while the admin works on the node.
    passing = (*reasons.OF_RUNS, seen.platform.own_reasons)
    fresh = [
        node.name for node in nodes if not node.drained or (node.reason != reason and node.reason.startswith(passing))
    ]
    findings = []
    if jobs := running_on(seen.slurm.jobs(), (node.name for node in nodes)):
        fix = "None: the run waits for them." if wait else "Let them end before you work on the nodes."
        findings.append(
            (note if wait else warning)("jobs-running", "slipway_nodes", f"Still running: {listed(jobs, 'job')}.", fix)
        )
    steps = [partial(seen.slurm.drain, fresh, reason)]
    if wait:
        steps.append(partial(until, seen.tools, seen.description, "the drain", partial(_busy, seen, nodes)))
    return Plan(tuple(node_change(seen, name, "drains it") for name in fresh), tuple(findings), tuple(steps))


def plan_resume(seen: Survey, selection: Selection) -> Plan:
    drained = [node for node in _selected(seen, selection) if node.drained]
    ours = [node.name for node in drained if node.reason.startswith(reasons.DRAIN)]
    findings = []
    if others := [node for node in drained if node.name not in ours]:
        reason = f"Drained for another reason, and left so: {listed(others, 'node')}."
        findings.append(warning("nodes-drained", "slipway_nodes", reason, "Resume them with scontrol if you mean to."))
    changes = tuple(node_change(seen, name, "resumes it") for name in ours)
    return Plan(changes, tuple(findings), (partial(seen.slurm.undrain, ours),))


def _busy(seen: Survey, nodes: Sequence[Node]) -> str | None:
    """A node has the flag DRAIN from the first moment, so it is the jobs that are counted."""
    jobs = running_on(seen.slurm.jobs(), (node.name for node in nodes))
    return f"the nodes still hold {listed(jobs, 'job')}" if jobs else None


def _selected(seen: Survey, selection: Selection) -> list[Node]:
    groups, nodes, named = nodes_by_group(seen), seen.slurm.nodes(), selection.nodes
    unknown = [*_unknown("node", named, nodes), *_unknown("group", selection.groups, groups)]
    if unknown:
        raise Failure(*unknown)
    chosen = selection.groups or (() if named else groups)
    return [nodes[name] for name in sorted(named.union(*(groups[group] for group in chosen))) if name in nodes]


def _unknown(noun: str, names: Iterable[str], known: Mapping[str, object]) -> Iterator[Finding]:
    if missing := sorted(set(names) - set(known)):
        reason, fix = f"The cluster has no {listed(missing, noun)}.", f"It has the {listed(list(known), noun)}."
        yield blocker("unknown-node" if noun == "node" else "unknown-group", f"slipway_drain_{noun}s", reason, fix)
