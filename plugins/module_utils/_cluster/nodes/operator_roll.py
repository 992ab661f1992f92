"""Keeps jobs off nodes while an operator replaces or removes their pods, for every operation but an upgrade."""

import threading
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
from .roll_reservation import RollReservation
from .scale_in import ScaleIn
from .workers import read_workers

Exclusive = Callable[[], AbstractContextManager[object]]
"""Holds the cluster's Lease for a block, as `Run.exclusive` does."""

_PODS_SECONDS, _SLURM_SECONDS = 0.25, 10


@contextmanager
def reserving_nodes(cluster: Cluster, rolls: bool, scale_in: ScaleIn, playbook: str) -> Iterator[None]:
    """Reserves nodes around a change and the wait for its roll. `open_nodes` opens those that stay reserved."""
    if not cluster.installed or not (rolls or scale_in.groups):
        yield
        return
    roll, stop = _OperatorRoll(cluster, rolls), threading.Event()
    leaving = {name for each in scale_in.groups for name in each.pods} if roll.manual_roll else set()
    with suppress(SlurmError):  # This change may be what repairs Slurm, and a roll ends no job.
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
        failure.findings += tuple(roll.reservation.findings(playbook))
        raise
    with suppress(SlurmError):  # The wait for Slurm follows.
        roll.reserve(set(), picked=False)


class _OperatorRoll:
    def __init__(self, cluster: Cluster, rolls: bool) -> None:
        self._cluster, self._rolls = cluster, rolls
        self.manual_roll = cluster.upgrade_strategy.manual_roll
        self.reservation = RollReservation(cluster)
        self._inherited: Set[str] = frozenset()

    def begin(self, leaving: Set[str]) -> None:
        """Reserves the first nodes. Those of an earlier run stay reserved, as its roll may not have ended."""
        self.reservation.forget_stale_drains()
        self._inherited = self.reservation.read()
        self.reserve(leaving, liftable=True)

    def reserve(self, leaving: Set[str], *, picked: bool = True, liftable: bool = False) -> None:
        """Updates the reservation. With `picked`, it also has the nodes that the operator has picked to replace."""
        snapshot = read_workers(self._cluster)
        self.reservation.read()
        if self._rolls:
            # While such an operator makes a pod, it undrains the nodes that it has picked.
            self.reservation.drains.keep(snapshot, liftable=liftable or not self.manual_roll)
        exposed = self._exposed(snapshot.pods) & {each.name for each in snapshot.workers if picked or each.terminating}
        staying = (self._inherited | self.reservation.drains.noted.keys() | leaving) & snapshot.pods.keys()
        self.reservation.reserve(snapshot, exposed | staying)

    def follow(self, leaving: Set[str], stop: threading.Event) -> None:
        """Keeps the reservation up to date until `stop` is set.

        Slurm is asked when a pod changes, and now and then. The more pods, the less often they are listed.
        """
        cluster, clock = self._cluster, self._cluster.clients.clock
        last, asked, pause = object(), clock.monotonic(), _PODS_SECONDS
        while self.manual_roll and not stop.wait(pause):
            with suppress(Failure):  # slurmctld may be restarting. The run's own wait reports what lasts.
                started = clock.monotonic()
                pods = dict(pod for each in cluster.desired.workers for pod in cluster.worker_pods(each).items())
                pause = max(_PODS_SECONDS, (clock.monotonic() - started) * 2)
                # This races the operator, so it comes first. It fails for a node that Slurm does not know.
                with suppress(SlurmError):
                    self.reservation.add(self._exposed(pods))
                state = {(pod["metadata"]["uid"], rolled_out(pod)) for pod in pods.values()}
                if state != last or started - asked > _SLURM_SECONDS:
                    self.reserve(leaving)
                    last, asked = state, started

    def _exposed(self, pods: Mapping[str, Object]) -> set[str]:
        return {name for name, pod in pods.items() if self.manual_roll and self.manual_roll.may_reopen(pod)}


def open_nodes(cluster: Cluster, nodes: Mapping[str, Node], exclusive: Exclusive) -> tuple[Set[str], Set[str]]:
    """Takes nodes out of the reservation once no roll is under way. Returns those opened, and those still reserved.

    A node stays until it has a ready pod, and the drain that it had is back.
    """
    if not any("MAINTENANCE" in node.states for node in nodes.values()) or reservation.reserved(cluster.slurm) is None:
        return set(), set()
    with exclusive():
        roll = RollReservation(cluster)
        before, snapshot = roll.read(), read_workers(cluster)
        roll.drains.forget(but=before)
        if roll.drains.noted:
            roll.drains.keep(snapshot)
        roll.reserve(snapshot, set())
        roll.drains.forget(but=roll.reserved)
    return before - roll.reserved, roll.reserved
