"""Takes nodes out of service and back, by node, group or cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..._cluster.context import Cluster, node_change, nodes_by_group
from ..._cluster.nodes import reasons
from ..._cluster.nodes.admin_drains import drained_by, left_by_upgrade
from ..._cluster.nodes.reasons import DrainOwner
from ..._cluster.waiting import until
from ..._core.findings import Failure, Finding, Id, blocker, note, warning
from ..._core.plan import Plan
from ..._core.wording import listed_as
from ..._engine.operation import Operation, Step, no_approval
from ..._slurm.hostlist import hosts
from ..._slurm.state import Node, running_on

NAME = "drain"


@dataclass(frozen=True)
class Selection:
    """Nodes and node groups by name. With neither, the whole cluster."""

    nodes: frozenset[str] = frozenset()
    groups: Sequence[str] = ()

    @classmethod
    def of(cls, nodes: object, groups: Sequence[str] | None) -> Selection:
        """Reads the module's options, which are None where they are not given."""
        text = ",".join(map(str, nodes)) if isinstance(nodes, list) else "" if nodes is None else str(nodes)
        try:
            named = hosts(text.replace(" ", ""))
        except ValueError:
            reason, fix = "This is not a Slurm host list.", "Write it like cpu-[0-3],gpu-7."
            raise Failure(blocker(Id.INVALID_VALUE, "slipway_drain_nodes", reason, fix)) from None
        if (nodes is None and groups is None) or text.strip().upper() == "ALL":
            return cls()
        chosen = [name.strip() for name in groups or () if name.strip()]
        if not named and not chosen:
            path = "slipway_drain_groups" if nodes is None else "slipway_drain_nodes"
            fix = "Name nodes or groups. For the whole cluster, set slipway_drain_nodes to ALL."
            raise Failure(blocker(Id.EMPTY_SELECTION, path, "This is given, and names no node.", fix))
        return cls(named, chosen)


def drain(cluster: Cluster, plan: Plan) -> Operation:
    """The operation that applies a drain or a resume. It takes no Lease, as an admin may need it at any moment."""
    clients, description = cluster.clients, cluster.description
    steps = [Step(NAME, plan=plan, journaled=False, leased=False)]
    return Operation(NAME, clients, description, lambda _: steps, ignores_unfinished=True, needs_approval=no_approval)


def plan_drain(cluster: Cluster, selection: Selection, why: str, wait: bool) -> Plan:
    if not why.isprintable() or '"' in why:
        fix = "Write one line with no double quote."
        raise Failure(blocker(Id.INVALID_VALUE, "slipway_drain_reason", "Slurm would not keep this reason.", fix))
    nodes = _selected(cluster, selection)
    reason = f"{reasons.DRAIN}: {why}" if why else reasons.DRAIN
    # Another run or the operator would lift any other drain while the admin works on the node.
    kept = drained_by(cluster, nodes, {*reasons.BY_ADMINS, DrainOwner.SLURM})
    fresh = [node.name for node in nodes if node.name not in kept and not node.drained_as(reason)]
    findings = []
    if jobs := running_on(cluster.slurm.jobs(), (node.name for node in nodes)):
        fix = "None: the run waits for them." if wait else "Let them end before you work on the nodes."
        finding = note if wait else warning
        findings.append(finding(Id.JOBS_RUNNING, "slipway_nodes", f"Still running: {listed_as(jobs, 'job')}.", fix))
    calls = [partial(cluster.slurm.drain, fresh, reason)]
    if wait:
        calls.append(partial(until, cluster.clients, cluster.description, "the drain", partial(_busy, cluster, nodes)))
    return Plan(tuple(node_change(cluster, name, "drains it") for name in fresh), tuple(findings), tuple(calls))


def plan_resume(cluster: Cluster, selection: Selection) -> Plan:
    drained = [node for node in _selected(cluster, selection) if node.drained]
    ours = [*drained_by(cluster, drained, {DrainOwner.DRAIN_PLAYBOOK, DrainOwner.MIGRATION})]
    ours += left_by_upgrade(cluster, drained)
    findings = []
    if others := [node for node in drained if node.name not in ours]:
        reason = f"Drained for another reason, and left so: {listed_as(others, 'node')}."
        findings.append(warning(Id.NODES_DRAINED, "slipway_nodes", reason, "Resume them with scontrol if you mean to."))
    changes = tuple(node_change(cluster, name, "resumes it") for name in ours)
    return Plan(changes, tuple(findings), (partial(cluster.slurm.undrain, ours),))


def _busy(cluster: Cluster, nodes: Sequence[Node]) -> str | None:
    """Names the jobs that the nodes still hold. The flag DRAIN is no guide, as it is set from the first moment."""
    jobs = running_on(cluster.slurm.jobs(), (node.name for node in nodes))
    return f"the nodes still hold {listed_as(jobs, 'job')}" if jobs else None


def _selected(cluster: Cluster, selection: Selection) -> list[Node]:
    groups, nodes, named = nodes_by_group(cluster), cluster.slurm.nodes(), selection.nodes
    if unknown := [*_unknown("node", named, nodes), *_unknown("group", selection.groups, groups)]:
        raise Failure(*unknown)
    chosen = selection.groups or (() if named else groups)
    return [nodes[name] for name in sorted(named.union(*(groups[group] for group in chosen))) if name in nodes]


def _unknown(noun: str, names: Iterable[str], known: Mapping[str, object]) -> Iterator[Finding]:
    if missing := sorted(set(names) - set(known)):
        reason, fix = f"The cluster has no {listed_as(missing, noun)}.", f"It has the {listed_as(list(known), noun)}."
        yield blocker(Id.UNKNOWN_NODE if noun == "node" else Id.UNKNOWN_GROUP, f"slipway_drain_{noun}s", reason, fix)
