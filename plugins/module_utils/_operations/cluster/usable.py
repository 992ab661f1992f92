"""Waits until Slurm itself says that the cluster works. Ready pods do not show that."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

from ..._clients.slurm import SlurmError
from ..._model.findings import Failure, Finding, blocker, warning
from ..._model.objects import Object, Ref
from ..._model.plan import Action, Change, Impact, Plan
from ..._model.quantity import MI, amount
from ..._model.readiness import rolled_out
from ..._model.slurm import Node, listed
from ..._platforms.interface import Workers
from ..waking import Waker
from . import reasons, reservation
from .operator_status import await_operator
from .pods import end_pods
from .polling import Pace
from .roll_guard import Leasing, open_nodes
from .survey import Survey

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


def node_change(survey: Survey, name: str, detail: str) -> Change:
    ref = Ref("slurm", "SlurmNode", name, survey.description.namespace)
    return Change(Action.UPDATE, ref, impact=Impact.NONE, detail=detail)


def await_usable(survey: Survey, changed: Collection[Ref] = (), lease: Leasing = nullcontext) -> Plan:
    """Returns what it noticed, and what it did to nodes. `changed` are the objects that this run has written.

    `lease` is for a caller that holds none: a drain of ours may be that of another run which is still at work.
    """
    started, pace, waker = time.monotonic(), Pace(survey.tools, 0.5, 5.0), Waker(survey.tools.kube)
    refreshed: list[str] = []
    opened: set[str] = set()
    while True:
        members, nodes, lacks = _look(survey)
        try:
            just_opened, reserved = open_nodes(survey, nodes, lease)
        except SlurmError as error:
            members, just_opened, reserved, lacks = [], set(), set(), f"Slurm gives no answer: {error.why}"
        if just_opened:
            opened |= just_opened
            continue
        if reserved and not lacks:
            waiting = [each.name for each in members if each.name in reserved and not each.invalid]
            lacks = f"{reservation.NAME} still has {listed(waiting, 'node')}" if waiting else ""
        suspects = [each for each in members if each.invalid or each.group.ref in changed]
        if names := _refresh(survey, [each for each in suspects if each.name not in refreshed], lease):
            refreshed += names
            started = time.monotonic()
            continue
        if starting := [each.name for each in members if each.name in refreshed and rolled_out(each.pod)]:
            lacks = lacks or f"the new pod of {listed(starting, 'node')} is not ready"
        if not lacks:
            if refreshed:
                await_operator(survey)
            ours = [each.name for each in members if each.ours]
            with lease() if ours else nullcontext():
                survey.slurm.undrain(ours)
            changes = [node_change(survey, name, "registers it anew, with its new resources") for name in refreshed]
            changes += [node_change(survey, name, "resumes it") for name in ours]
            if opened and not changed:
                changes += [node_change(survey, name, f"takes it out of {reservation.NAME}") for name in sorted(opened)]
            return Plan(tuple(changes), (*_observations(members), *_still_reserved(reserved)))
        waited, limit = time.monotonic() - started, survey.description.timeout
        if waited > (min(_INVALID_SECONDS, limit) if any(each.invalid for each in members) else limit):
            reason = f"The pods are ready, but after {waited:.0f} s {lacks}."
            fix = "Correct what Slurm's reason names, or look at the daemon's log. Then run again."
            raise Failure(blocker("slurm-unusable", f"Slurm in {survey.description.namespace}", reason, fix))
        waker.wake(group.ref for group in survey.desired.workers if group.dozes)
        pace.rest(f"Waiting for Slurm: {lacks}")


def _look(survey: Survey) -> tuple[list[_Member], dict[str, Node], str]:
    try:
        with ThreadPoolExecutor() as pool:
            accounting = pool.submit(survey.slurm.accounting_clusters) if survey.desired.backend != "none" else None
            nodes = survey.slurm.nodes()
        if accounting and not accounting.result():
            return [], {}, "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return [], {}, f"Slurm gives no answer: {error.why}"
    members, lacking = [], []
    for group in survey.desired.workers:
        pods = survey.worker_pods(group)
        members += [
            _Member(group, name, pod, nodes.get(name), survey.platform.own_reasons) for name, pod in pods.items()
        ]
        if group.limits and len(pods) < group.count:
            lacking.append(f"{group.name}: {len(pods)} of {group.count} have a pod")
    lacking += [
        str(each.node) if each.node else f"{each.name} has not registered"
        for each in members
        if not each.node or not (each.node.usable or each.set_aside)
    ]
    return members, nodes, listed(lacking, "node") if lacking else ""


def _refresh(survey: Survey, suspects: list[_Member], lease: Leasing) -> list[str]:
    """A new pod registers against the old pod's record. Drop the record of an idle node, and have it start again."""
    stale = [each for each in suspects if each.stale and each.node and not each.node.busy and not each.set_aside]
    if not stale:
        return []
    slurm, in_service = survey.slurm, {each.name for each in stale if each.node and not each.node.drained}
    with lease():
        slurm.drain(in_service, reasons.REFRESH)
        needed = {name for job in slurm.jobs() for name in job.needs}
        slurm.undrain(in_service & needed)
        free = [each for each in stale if each.name not in needed]
        slurm.forget(each.name for each in free)
        end_pods(survey.tools, survey.description, (each.pod for each in free))
    return [each.name for each in free]


def _still_reserved(names: Collection[str]) -> Iterator[Finding]:
    if names:
        reason = (
            f"The reservation {reservation.NAME} keeps the drained {listed(sorted(names), 'node')} closed, as a new"
            " record for the new resources would lose the drain."
        )
        fix = f"When they may work again, run `scontrol delete reservation {reservation.NAME}`, and then create."
        yield warning("nodes-reserved", "slipway_nodes", reason, fix)


def _observations(members: list[_Member]) -> Iterator[Finding]:
    if aside := [each.node for each in members if each.set_aside]:
        reason = f"These are drained, and take no jobs: {listed(aside, 'node')}."
        yield warning("nodes-drained", "slipway_nodes", reason, "Resume them when the cause is gone.")
    for path, each in {each.group.path: each for each in members if each.stale and each.node}.items():
        if each.node and each.node.gpus == each.group.gpus:
            reason = f"Slurm knows {each.name} with {each.node.cpus} CPUs and {each.node.memory_mib} MiB."
            fix = "When it is idle, delete its record with scontrol, and then its pod."
            yield warning("node-record-stale", path, reason, fix)
    short = {each.group.path: each for each in members if each.node and each.group.gpus not in (0, each.node.gpus)}
    for path, each in short.items():
        reason = f"Slurm does not know the {each.group.gpus} GPUs that the description gives {each.name}."
        yield blocker("gpus-missing", f"{path}.gpus", reason, "Look at slurmd's log for what it detected.")
