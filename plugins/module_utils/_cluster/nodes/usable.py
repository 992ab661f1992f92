"""Waits until Slurm itself says that the cluster works. Ready pods do not show that."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Finding, Id, blocker, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.quantity import MI, amount
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Workers
from ..._resources.reconcile import ReconcileTrigger
from ..._slurm.state import Node, listed
from ..context import Cluster
from ..daemons.operator_status import await_operator
from ..pods import end_pods
from ..waiting import Poll
from . import reasons, reservation
from .roll_guard import Leasing, open_nodes

# A node that stays invalid this long has registered with less than its record says, and will not mend by itself.
_INVALID_SECONDS = 60


@dataclass(frozen=True)
class _Member:
    group: Workers
    name: str
    pod: Object
    node: Node | None
    operators_reasons: str

    @property
    def invalid(self) -> bool:
        return bool(self.node and "INVALID_REG" in self.node.states)

    @property
    def ours(self) -> bool:
        """Drained by a run that did not get to finish."""
        return bool(self.node and self.node.drained and self.node.reason in reasons.PASSING)

    @property
    def set_aside(self) -> bool:
        """Somebody took it out of service on purpose, which is theirs to undo. The operator's drains pass."""
        passing = (*reasons.PASSING, self.operators_reasons)
        if self.node and self.invalid:  # Slurm has replaced the reason, so only a reservation shows it.
            return "MAINTENANCE" in self.node.states
        return bool(self.node and self.node.drained and not self.node.reason.startswith(passing))

    @property
    def stale(self) -> bool:
        """Its record is of a pod with other resources. Slurm gets whole cores, so one thread may be missing."""
        node, limits = self.node, self.group.limits
        if not node or not limits:
            return False
        cpus, memory = amount(limits.get("cpu", node.cpus)), amount(limits.get("memory", node.memory_mib * MI)) / MI
        return abs(node.cpus - cpus) >= 2 or abs(node.memory_mib - memory) > memory / 50 or node.gpus != self.group.gpus


def node_change(cluster: Cluster, name: str, detail: str) -> Change:
    ref = Ref("slurm", "SlurmNode", name, cluster.description.namespace)
    return Change(Action.UPDATE, ref, impact=Impact.NONE, detail=detail)


def await_usable(cluster: Cluster, changed: Collection[Ref] = (), lease: Leasing = nullcontext) -> Plan:
    """Returns what it noticed, and what it did to nodes. `changed` are the objects that this run has written.

    `lease` is for a caller that holds none: a drain of ours may be that of another run which is still at work.
    """
    started, poll, trigger = time.monotonic(), Poll(cluster.clients, 0.5, 5.0), ReconcileTrigger(cluster.clients.kube)
    refreshed: list[str] = []
    opened: set[str] = set()
    while True:
        members, nodes, lacks = _look(cluster)
        try:
            just_opened, reserved = open_nodes(cluster, nodes, lease)
        except SlurmError as error:
            members, just_opened, reserved, lacks = [], set(), set(), f"Slurm gives no answer: {error.why}"
        if just_opened:
            opened |= just_opened
            continue
        if reserved and not lacks:
            waiting = [each.name for each in members if each.name in reserved and not each.invalid]
            lacks = f"{reservation.NAME} still has {listed(waiting, 'node')}" if waiting else ""
        suspects = [each for each in members if each.invalid or each.group.ref in changed]
        if names := _refresh(cluster, [each for each in suspects if each.name not in refreshed], lease):
            refreshed += names
            started = time.monotonic()
            continue
        if starting := [each.name for each in members if each.name in refreshed and rolled_out(each.pod)]:
            lacks = lacks or f"the new pod of {listed(starting, 'node')} is not ready"
        if not lacks:
            if refreshed:
                await_operator(cluster)
            ours = [each.name for each in members if each.ours]
            with lease() if ours else nullcontext():
                cluster.slurm.undrain(ours)
            changes = [node_change(cluster, name, "registers it anew, with its new resources") for name in refreshed]
            changes += [node_change(cluster, name, "resumes it") for name in ours]
            if opened and not changed:
                changes += [
                    node_change(cluster, name, f"takes it out of {reservation.NAME}") for name in sorted(opened)
                ]
            return Plan(tuple(changes), (*_observations(members), *_still_reserved(reserved)))
        waited, limit = time.monotonic() - started, cluster.description.timeout
        if waited > (min(_INVALID_SECONDS, limit) if any(each.invalid for each in members) else limit):
            reason = f"The pods are ready, but after {waited:.0f} s {lacks}."
            fix = "Correct what Slurm's reason names, or look at the daemon's log. Then run again."
            raise Failure(blocker(Id.SLURM_UNUSABLE, f"Slurm in {cluster.description.namespace}", reason, fix))
        trigger.poll(group.ref for group in cluster.desired.workers if group.needs_reconcile_trigger)
        poll.sleep(f"Waiting for Slurm: {lacks}")


def _look(cluster: Cluster) -> tuple[list[_Member], dict[str, Node], str]:
    try:
        with ThreadPoolExecutor() as pool:
            accounting = pool.submit(cluster.slurm.accounting_clusters) if cluster.desired.backend != "none" else None
            nodes = cluster.slurm.nodes()
        if accounting and not accounting.result():
            return [], {}, "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return [], {}, f"Slurm gives no answer: {error.why}"
    members, lacking = [], []
    for group in cluster.desired.workers:
        pods = cluster.worker_pods(group)
        members += [
            _Member(group, name, pod, nodes.get(name), cluster.platform.operator_drain_prefix)
            for name, pod in pods.items()
        ]
        if group.limits and len(pods) < group.count:
            lacking.append(f"{group.name}: {len(pods)} of {group.count} have a pod")
    lacking += [
        str(each.node) if each.node else f"{each.name} has not registered"
        for each in members
        if not each.node or not (each.node.usable or each.set_aside)
    ]
    return members, nodes, listed(lacking, "node") if lacking else ""


def _refresh(cluster: Cluster, suspects: list[_Member], lease: Leasing) -> list[str]:
    """A new pod registers against the old pod's record. Drop the record of an idle node, and have it start again."""
    stale = [each for each in suspects if each.stale and each.node and not each.node.busy and not each.set_aside]
    if not stale:
        return []
    slurm, in_service = cluster.slurm, {each.name for each in stale if each.node and not each.node.drained}
    with lease():
        slurm.drain(in_service, reasons.REFRESH)
        needed = {name for job in slurm.jobs() for name in job.needs}
        slurm.undrain(in_service & needed)
        free = [each for each in stale if each.name not in needed]
        slurm.forget(each.name for each in free)
        end_pods(cluster.clients, cluster.description, (each.pod for each in free))
    return [each.name for each in free]


def _still_reserved(names: Collection[str]) -> Iterator[Finding]:
    if names:
        reason = (
            f"The reservation {reservation.NAME} keeps the drained {listed(sorted(names), 'node')} closed, as a new"
            " record for the new resources would lose the drain."
        )
        fix = f"When they may work again, run `scontrol delete reservation {reservation.NAME}`, and then create."
        yield warning(Id.NODES_RESERVED, "slipway_nodes", reason, fix)


def _observations(members: list[_Member]) -> Iterator[Finding]:
    if aside := [each.node for each in members if each.set_aside]:
        reason = f"These are drained, and take no jobs: {listed(aside, 'node')}."
        yield warning(Id.NODES_DRAINED, "slipway_nodes", reason, "Resume them when the cause is gone.")
    for path, each in {each.group.path: each for each in members if each.stale and each.node}.items():
        if each.node and each.node.gpus == each.group.gpus:
            reason = f"Slurm knows {each.name} with {each.node.cpus} CPUs and {each.node.memory_mib} MiB."
            fix = "When it is idle, delete its record with scontrol, and then its pod."
            yield warning(Id.NODE_RECORD_STALE, path, reason, fix)
    short = {each.group.path: each for each in members if each.node and each.group.gpus not in (0, each.node.gpus)}
    for path, each in short.items():
        reason = f"Slurm does not know the {each.group.gpus} GPUs that the description gives {each.name}."
        yield blocker(Id.GPUS_MISSING, f"{path}.gpus", reason, "Look at slurmd's log for what it detected.")
