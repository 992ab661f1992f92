"""Waits until Slurm itself says that the cluster works. Ready pods do not show that."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

from ..._clients.slurm import SlurmError
from ..._core.findings import Finding, Id, Unhealthy, blocker, warning
from ..._core.objects import Object, Ref
from ..._core.plan import Change, Plan, reported_on_failure
from ..._core.quantity import MI, amount
from ..._core.wording import listed_as
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Workers
from ..._resources.wait import ReconcileTrigger
from ..._slurm.state import Node
from ..context import Cluster, node_change
from ..daemons.control_plane import await_operator
from ..pods import end_pods
from ..waiting import Poll
from . import reasons, reservation
from .admin_drains import left_by_upgrade
from .operator_roll import Exclusive, open_nodes
from .reasons import DrainOwner, drain_owner

# A node that stays invalid this long has registered with less than its record says, and will not recover by itself.
_INVALID_SECONDS = 60
_OPENS = f"takes it out of {reservation.NAME}"


@dataclass(frozen=True)
class _Worker:
    group: Workers
    name: str
    pod: Object
    node: Node | None
    drained_by: DrainOwner | None

    @property
    def invalid(self) -> bool:
        return bool(self.node and self.node.invalid)

    @property
    def out_of_service(self) -> bool:
        """Whether somebody has closed it on purpose, which is theirs to undo."""
        if self.node and self.invalid:  # Slurm has replaced the reason, so only a reservation shows it.
            return "MAINTENANCE" in self.node.states
        return self.drained_by in reasons.LASTING

    @property
    def stale(self) -> bool:
        """Whether its record is of a pod with other resources. Slurm gets whole cores, so a thread may be missing."""
        node, limits = self.node, self.group.limits
        if not node or not limits:
            return False
        cpus, memory = amount(limits.get("cpu", node.cpus)), amount(limits.get("memory", node.memory_mib * MI)) / MI
        return abs(node.cpus - cpus) >= 2 or abs(node.memory_mib - memory) > memory / 50 or node.gpus != self.group.gpus


def await_usable(
    cluster: Cluster, changed: Collection[Ref] = (), exclusive: Exclusive = nullcontext, *, report_drains: bool = True
) -> Plan:
    """Waits for every node, and resumes those that runs have left drained. Returns what it did and noticed.

    `changed` are the objects that this run has written. `exclusive` is for a caller that may not hold the Lease: a
    drain of ours may be that of another run which is still at work.
    """
    made: list[Change] = []
    with reported_on_failure(lambda: made):
        workers, reserved = _await_workers(cluster, changed, exclusive, made)
        resumed = _resume_leftovers(cluster, workers, exclusive)
    made += (node_change(cluster, name, "resumes it") for name in resumed)
    drained = _still_drained([each for each in workers if each.name not in resumed]) if report_drains else ()
    return Plan(tuple(made), (*drained, *_wrong_resources(workers), *_still_reserved(reserved)))


def _await_workers(
    cluster: Cluster, changed: Collection[Ref], exclusive: Exclusive, made: list[Change]
) -> tuple[list[_Worker], Collection[str]]:
    """The workers once all are usable, and the nodes that stay reserved. What it does to nodes is added to `made`."""
    poll = Poll(cluster.clients, 0.5, 5.0, timeout=cluster.description.timeout)
    trigger = ReconcileTrigger(cluster.clients.kube)
    refreshed: list[str] = []
    while True:
        workers, nodes, pending = _read(cluster)
        try:
            just_opened, reserved = open_nodes(cluster, nodes, exclusive)
        except SlurmError as error:
            workers, just_opened, reserved, pending = [], set(), set(), f"Slurm gives no answer: {error.why}"
        if just_opened:
            made += (node_change(cluster, name, _OPENS) for name in sorted(just_opened) if not changed)
            continue
        if waiting := [each.name for each in workers if each.name in reserved and not each.invalid]:
            pending = pending or f"{reservation.NAME} still has {listed_as(waiting, 'node')}"
        suspects = [each for each in workers if each.invalid or each.group.ref in changed]
        if names := _refresh(cluster, [each for each in suspects if each.name not in refreshed], exclusive):
            refreshed += names
            made += (node_change(cluster, name, "registers it anew, with its new resources") for name in names)
            poll.restart()
            continue
        if starting := [each.name for each in workers if each.name in refreshed and rolled_out(each.pod)]:
            pending = pending or f"the new pod of {listed_as(starting, 'node')} is not ready"
        if not pending:
            break
        if poll.expired or (poll.elapsed > _INVALID_SECONDS and any(each.invalid for each in workers)):
            reason = f"The pods are ready, but after {poll.elapsed:.0f} s {pending}."
            fix = "Correct what Slurm's reason names, or look at the daemon's log. Then run again."
            raise Unhealthy(blocker(Id.SLURM_UNUSABLE, f"Slurm in {cluster.description.namespace}", reason, fix))
        trigger.poll(group.ref for group in cluster.desired.workers if group.needs_reconcile_trigger)
        poll.sleep(f"Waiting for Slurm: {pending}")
    if refreshed:
        await_operator(cluster)
    return workers, reserved


def _resume_leftovers(cluster: Cluster, workers: list[_Worker], exclusive: Exclusive) -> list[str]:
    """Resumes the nodes that were drained by a run that did not finish, and returns their names."""
    names = [each.name for each in workers if each.drained_by is DrainOwner.RUN]
    upgrading = [each.node for each in workers if each.node and each.drained_by is DrainOwner.UPGRADE]
    if names or upgrading:
        with exclusive():
            names += left_by_upgrade(cluster, upgrading)
            cluster.slurm.undrain(names)
    return names


def _read(cluster: Cluster) -> tuple[list[_Worker], dict[str, Node], str]:
    """The workers, all of Slurm's nodes, and what is still to be waited for."""
    try:
        with ThreadPoolExecutor() as pool:
            accounting = pool.submit(cluster.slurm.accounting_clusters) if cluster.desired.backend != "none" else None
            nodes = cluster.slurm.nodes()
        if accounting and not accounting.result():
            return [], {}, "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return [], {}, f"Slurm gives no answer: {error.why}"
    workers, pending, prefix = [], [], cluster.platform.operator_drain_prefix
    for group in cluster.desired.workers:
        pods = cluster.worker_pods(group)
        for name, pod in pods.items():
            workers.append(_Worker(group, name, pod, node := nodes.get(name), drain_owner(node, prefix)))
        if group.limits and len(pods) < group.count:
            pending.append(f"{group.name}: {len(pods)} of {group.count} have a pod")
    pending += [
        str(each.node) if each.node else f"{each.name} has not registered"
        for each in workers
        if not each.node or not (each.node.usable or each.out_of_service)
    ]
    return workers, nodes, listed_as(pending, "node") if pending else ""


def _refresh(cluster: Cluster, suspects: list[_Worker], exclusive: Exclusive) -> list[str]:
    """Drops the stale records of idle nodes and restarts their pods, as a new pod registers against the old record."""
    stale = [each for each in suspects if each.stale and each.node and not each.node.busy and not each.out_of_service]
    if not stale:
        return []
    slurm, in_service = cluster.slurm, {each.name for each in stale if each.node and not each.node.drained}
    with exclusive():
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
            f"The reservation {reservation.NAME} keeps the drained {listed_as(sorted(names), 'node')} closed, as a new"
            " record for the new resources would lose the drain."
        )
        fix = f"When they may work again, run `scontrol delete reservation {reservation.NAME}`, and then create."
        yield warning(Id.NODES_RESERVED, "slipway_nodes", reason, fix)


def _still_drained(workers: list[_Worker]) -> Iterator[Finding]:
    if drained := [each.node for each in workers if each.out_of_service or each.drained_by is DrainOwner.UPGRADE]:
        reason = f"These are drained, and take no jobs: {listed_as(drained, 'node')}."
        yield warning(Id.NODES_DRAINED, "slipway_nodes", reason, "Resume them when the cause is gone.")


def _wrong_resources(workers: list[_Worker]) -> Iterator[Finding]:
    for path, each in {each.group.path: each for each in workers if each.stale and each.node}.items():
        if each.node and each.node.gpus == each.group.gpus:
            reason = f"Slurm knows {each.name} with {each.node.cpus} CPUs and {each.node.memory_mib} MiB."
            fix = "When it is idle, delete its record with scontrol, and then its pod."
            yield warning(Id.NODE_RECORD_STALE, path, reason, fix)
    short = {each.group.path: each for each in workers if each.node and each.group.gpus not in (0, each.node.gpus)}
    for path, each in short.items():
        reason = f"Slurm does not know the {each.group.gpus} GPUs that the description gives {each.name}."
        yield blocker(Id.GPUS_MISSING, f"{path}.gpus", reason, "Look at slurmd's log for what it detected.")
