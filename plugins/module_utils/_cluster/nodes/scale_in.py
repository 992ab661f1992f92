"""Takes nodes and partitions away without ending a job.

Operators count a node as drained when they cannot ask Slurm, and drain nothing when a whole group is deleted.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Finding, Id, hazard, warning
from ..._core.objects import Object, Ref
from ..._core.plan import reported_on_failure
from ..._core.wording import listed_as
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Workers
from ..._slurm.state import Job, Node, needed_nodes
from ..context import Cluster, node_change
from ..waiting import until
from . import reasons
from .jobs import ends_jobs, jobs_unknown


@dataclass(frozen=True)
class ShrinkingGroup:
    """The pods that a group loses, by Slurm node name. Unless `chosen`, the operator may pick other idle ones."""

    group: Workers
    pods: Mapping[str, Object]
    chosen: bool

    def needed_by(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if not job.needs.isdisjoint(self.pods)]


@dataclass(frozen=True)
class ScaleIn:
    """The pods and partitions that a change takes away. `ends_jobs` are the groups in which that would end a job."""

    groups: Sequence[ShrinkingGroup] = ()
    partitions: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    ends_jobs: Collection[Ref] = ()


def plan_scale_in(cluster: Cluster) -> ScaleIn:
    if not cluster.installed:
        return ScaleIn()
    counts = {group.name: group.count for group in cluster.desired.workers}
    shrinking = [
        (group, pods)
        for group in cluster.installed.workers
        if counts.get(group.name, 0) < group.count or group.name not in counts
        if len(pods := cluster.worker_pods(group)) > counts.get(group.name, 0)
    ]
    partitions = [name for name in cluster.installed.partitions if name not in cluster.desired.partitions]
    if not shrinking and not partitions:
        return ScaleIn()
    try:
        jobs, nodes = cluster.slurm.jobs(), cluster.slurm.nodes()
    except SlurmError as error:
        return ScaleIn(findings=[jobs_unknown("Taking nodes or partitions away", error, Id.SLURM_SILENT)])
    groups = [_shrinking(group, pods, counts.get(group.name, 0), jobs, nodes) for group, pods in shrinking]
    hazards = _hazards(groups, partitions, jobs)
    if cluster.description.scale_in == "wait":
        fix = "None: this run drains them and waits, up to slipway_timeout."
        waits = [warning(Id.WAITS_FOR_JOBS, each.path, each.reason, fix) for each in hazards]
        return ScaleIn(groups, partitions, waits)
    return ScaleIn(groups, partitions, list(hazards), [each.group.ref for each in groups if each.needed_by(jobs)])


def _shrinking(
    group: Workers, pods: Mapping[str, Object], keep: int, jobs: Sequence[Job], nodes: Mapping[str, Node]
) -> ShrinkingGroup:
    busy = {node for job in jobs for node in job.needs}
    # As operators order them: pods that are not ready go first, whatever runs there.
    highest_first = sorted(pods, key=lambda name: (len(name), name), reverse=True)
    in_service = {name for name, node in nodes.items() if not node.drained}
    names = sorted(highest_first, key=lambda name: (rolled_out(pods[name]) is None, name in busy, name in in_service))
    leaving = {name: pods[name] for name in names[: len(pods) - keep]}
    return ShrinkingGroup(group, leaving, bool(group.leave_first) or not keep)


def _hazards(groups: Sequence[ShrinkingGroup], partitions: Sequence[str], jobs: Sequence[Job]) -> Iterator[Finding]:
    for leaving in groups:
        if ended := leaving.needed_by(jobs):
            name = leaving.group.name
            fix = "Take away fewer nodes, or set slipway_scale_in to wait."
            yield ends_jobs(f"Taking {len(leaving.pods)} of its nodes from group {name}", ended, fix, name)
    for name in partitions:
        if queued := [job for job in jobs if name in job.partitions]:
            reason = (
                f"Partition {name} would go while slurmctld remembers {listed_as(queued, 'job')} in it, which can crash"
                " slurmctld at every start."
            )
            fix = "Set slipway_scale_in to wait, which closes it and lets MinJobAge pass after its last job."
            yield hazard(Id.PARTITION_IN_USE, "slipway_partitions", reason, fix, subject=name)


@contextmanager
def scaling_in(cluster: Cluster, scale_in: ScaleIn, require: Callable[[Iterable[Finding]], object]) -> Iterator[None]:
    """Closes the nodes and partitions, counts the jobs again, and only then lets the block make the change.

    `require` raises if the allow list leaves a blocker among the findings.
    """
    if not scale_in.groups and not scale_in.partitions:
        yield
        return
    slurm = cluster.slurm
    # An operator that picks for itself takes idle nodes first, so a wait needs only enough of those.
    waits = cluster.description.scale_in == "wait"
    chosen = {name for leaving in scale_in.groups if leaving.chosen or waits for name in leaving.pods}
    ours: list[str] = []
    with reported_on_failure(lambda: (node_change(cluster, name, "drains it") for name in ours)), ExitStack() as undo:
        for name, state in slurm.partition_states().items():
            if name in scale_in.partitions:
                undo.callback(_reopen, cluster, name, state)
                slurm.set_partition_state(name, "drain")
        ours = [name for name, node in slurm.nodes().items() if name in chosen and not node.drained]
        slurm.drain(ours, reasons.SCALE_IN)
        if waits:
            # At the deadline the nodes stay drained, and the next run picks them again.
            until(cluster.clients, cluster.description, "the jobs", lambda: _jobs_awaited(cluster, scale_in))
        try:
            require(_hazards(scale_in.groups, scale_in.partitions, slurm.jobs()))
        except Failure:
            slurm.undrain(ours)
            ours = []
            raise
        for leaving in scale_in.groups:
            for pod in leaving.pods.values() if leaving.group.leave_first else ():
                cluster.clients.kube.patch(Ref.of(pod), {"metadata": {"annotations": dict(leaving.group.leave_first)}})
        yield
        undo.pop_all()
    _forget(cluster, scale_in, chosen)


def _jobs_awaited(cluster: Cluster, scale_in: ScaleIn) -> str | None:
    hazards = _hazards(scale_in.groups, scale_in.partitions, cluster.slurm.jobs())
    return next((each.reason[0].lower() + each.reason[1:].rstrip(".") for each in hazards), None)


def _reopen(cluster: Cluster, partition: str, state: str) -> None:
    with suppress(Failure):  # It may be gone already, and the run's own error matters more.
        cluster.slurm.set_partition_state(partition, state)


def _forget(cluster: Cluster, scale_in: ScaleIn, chosen: set[str]) -> None:
    """Drops the records of nodes that have gone, unless a job names one."""
    kept = {group.name for group in cluster.desired.workers}
    running = {name for each in scale_in.groups if each.group.name in kept for name in cluster.worker_pods(each.group)}
    with suppress(SlurmError):  # A record that stays does no harm, and the wait for Slurm follows.
        named = needed_nodes(cluster.slurm.jobs())
        cluster.slurm.forget(chosen.intersection(cluster.slurm.nodes()) - running - named)
