"""Guards the nodes while an operator replaces or removes their pods, for every operation but an upgrade."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress

from ..._clients.slurm import SlurmError
from ..._core.findings import Failure
from ..._core.objects import Object
from ..._kubernetes.readiness import rolled_out
from ..._slurm.state import Node
from ..context import Cluster
from . import reservation
from .guard import Guard
from .scale_in import Retirement
from .watch import glance

Leasing = Callable[[], AbstractContextManager[object]]

_PODS_SECONDS, _SLURM_SECONDS = 0.25, 10


@contextmanager
def guarding(cluster: Cluster, rolls: bool, retirement: Retirement, playbook: str) -> Iterator[None]:
    """Around a change and the wait for its roll. What stays reserved after it, `open_nodes` opens."""
    if not cluster.installed or not (rolls or retirement.groups):
        yield
        return
    roll, stop = _OperatorRoll(cluster, rolls), threading.Event()
    leaving = {name for each in retirement.groups for name in each.pods} if roll.hold else set()
    with suppress(SlurmError):  # This change may be the one that mends it, and a roll ends no job.
        roll.begin(leaving)
    try:
        with ThreadPoolExecutor(1) as pool:
            following = pool.submit(roll.follow, leaving, stop)
            try:
                yield
            finally:
                stop.set()
            following.result()
    except Failure as failure:
        with suppress(Failure):  # The run's own error matters more.
            roll.reserve(leaving, picked=False)
        raise Failure(*failure.findings, *roll.guard.findings(playbook)) from None
    with suppress(SlurmError):  # The wait for Slurm follows.
        roll.reserve(set(), picked=False)


class _OperatorRoll:
    def __init__(self, cluster: Cluster, rolls: bool) -> None:
        self._cluster, self._rolls = cluster, rolls
        self.hold = cluster.upgrade_strategy.hold
        self.guard = Guard(cluster)
        self._inherited: Set[str] = frozenset()

    def begin(self, leaving: Set[str]) -> None:
        """Nodes that an earlier run has reserved stay so, as its roll may not have ended."""
        self.guard.forget_stale_drains()
        self._inherited = self.guard.read()
        self.reserve(leaving, liftable=True)

    def reserve(self, leaving: Set[str], *, picked: bool = True, liftable: bool = False) -> None:
        """With `picked`, also the nodes that the operator has picked and whose pods still wait for jobs."""
        look, hold = glance(self._cluster), self.hold
        self.guard.read()
        if self._rolls:
            # While Slinky's operator makes a pod, it undrains the nodes that it has picked.
            self.guard.drains.keep(look, liftable=liftable or not hold)
        exposed = self._exposed(look.pods) & {each.name for each in look.members if picked or each.going}
        staying = (self._inherited | self.guard.drains.noted.keys() | leaving) & look.pods.keys()
        self.guard.reserve(look, exposed | staying)

    def follow(self, leaving: Set[str], stop: threading.Event) -> None:
        """Slurm is asked when a pod changes, and now and then. The more pods, the less often they are listed."""
        last, asked, pause = object(), time.monotonic(), _PODS_SECONDS
        while self.hold and not stop.wait(pause):
            with suppress(Failure):  # slurmctld may be restarting. The run's own wait reports what lasts.
                started, cluster = time.monotonic(), self._cluster
                pods = {
                    name: pod for each in cluster.desired.workers for name, pod in cluster.worker_pods(each).items()
                }
                pause = max(_PODS_SECONDS, (time.monotonic() - started) * 2)
                # This races the operator, so it comes first. It fails for a node that Slurm does not know.
                with suppress(SlurmError):
                    self.guard.add(self._exposed(pods))
                state = {(pod["metadata"]["uid"], rolled_out(pod)) for pod in pods.values()}
                if state != last or started - asked > _SLURM_SECONDS:
                    self.reserve(leaving)
                    last, asked = state, started

    def _exposed(self, pods: Mapping[str, Object]) -> set[str]:
        return {name for name, pod in pods.items() if self.hold and self.hold.may_reopen(pod)}


def open_nodes(cluster: Cluster, nodes: Mapping[str, Node], lease: Leasing) -> tuple[Set[str], Set[str]]:
    """For when no roll is under way. Returns the nodes that it took out of the reservation, and those that stay in it.

    A node stays until it has a ready pod, and the drain that it had is back.
    """
    if not any("MAINTENANCE" in node.states for node in nodes.values()) or reservation.reserved(cluster.slurm) is None:
        return set(), set()
    with lease():
        guard = Guard(cluster)
        before, look = guard.read(), glance(cluster)
        guard.drains.forget(but=before)
        if guard.drains.noted:
            guard.drains.keep(look)
        guard.reserve(look, set())
        guard.drains.forget(but=guard.reserved)
    return before - guard.reserved, guard.reserved
