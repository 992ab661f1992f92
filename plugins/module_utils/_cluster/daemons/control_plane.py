"""Whether slurmctld and slurmdbd work, and the waits for them, for a database conversion and for the operator."""

from collections.abc import Sequence

from ..._clients.slurm import SlurmError
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Daemon
from ..._platforms.base.version_changes import ImageChange
from ..._resources.wait import ReconcileTrigger, touch
from ..context import Cluster
from ..waiting import Poll, until


def health_error(cluster: Cluster) -> str | None:
    """Why the control plane does not work, if it does not."""
    try:
        cluster.slurm.nodes()
        if cluster.installed and cluster.installed.backend != "none" and not cluster.slurm.accounting_clusters():
            return "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return f"Slurm gives no answer: {error.why}"
    return None


def await_control_plane(cluster: Cluster, *, pods: bool = False) -> None:
    """Waits until Slurm answers. With `pods`, also until those of slurmdbd, slurmctld and slurmrestd are ready."""

    def pending() -> str | None:
        for daemon in (Daemon.ACCOUNTING, Daemon.CONTROLLER, Daemon.REST) if pods else ():
            if daemon in cluster.desired.exec_targets:
                found = _pods(cluster, daemon)
                if not found or any(map(rolled_out, found)):
                    return f"{daemon} is not ready"
        return health_error(cluster)

    until(cluster.clients, cluster.description, "Slurm's control plane", pending)


def _pods(cluster: Cluster, daemon: Daemon) -> list[Object]:
    target = cluster.desired.exec_targets.get(daemon)
    return cluster.clients.kube.list("v1", "Pod", cluster.description.namespace, target.pods) if target else []


def _statuses(cluster: Cluster, daemon: Daemon) -> list[tuple[Object, Object]]:
    return [
        (pod, status)
        for pod in _pods(cluster, daemon)
        for status in dig(pod, "status", "containerStatuses", default=[])
        if status["name"] == cluster.desired.exec_targets[daemon].container
    ]


def starting_slurmdbd(cluster: Cluster) -> Object | None:
    """The pod of a slurmdbd that runs and is not ready. It opens its port only when any conversion is over."""
    for pod, status in _statuses(cluster, Daemon.ACCOUNTING):
        if dig(status, "state", "running") and not status.get("ready") and "deletionTimestamp" not in pod["metadata"]:
            return pod
    return None


def converting(pod: Object) -> str:
    return f"slurmdbd runs in {Ref.of(pod).name} and does not answer yet, so it may be converting the database."


def let_it_finish(playbook: str) -> str:
    return (
        "Let it finish: a conversion that is cut short can leave the database half changed. Read slurmdbd's log, and"
        f" run the {playbook} playbook again."
    )


def await_conversion(cluster: Cluster, deadline: float, playbook: str) -> None:
    """Waits while slurmdbd may be converting. Only the run's monotonic `deadline` applies, and leaves it running."""
    poll = Poll(cluster.clients, 2.0, 2.0, long=True)
    while pod := starting_slurmdbd(cluster):
        if cluster.clients.clock.monotonic() > deadline:
            raise Failure(blocker(Id.DATABASE_CONVERTING, str(Ref.of(pod)), converting(pod), let_it_finish(playbook)))
        poll.sleep(converting(pod))


def never_started(cluster: Cluster, images: Sequence[ImageChange]) -> bool:
    """Whether each of these daemons has a pod that still waits for its first start, and none that could have run."""

    def waiting(status: Object) -> bool:
        return bool(dig(status, "state", "waiting")) and not status.get("restartCount") and not status.get("lastState")

    found = [_statuses(cluster, Daemon(image.name)) for image in images]
    return all(each and all(waiting(status) for _, status in each) for each in found)


def await_operator(cluster: Cluster) -> None:
    """Waits until each group's status counts its ready pods. It is for a restart of slurmctld with no roll after it."""
    kube, trigger = cluster.clients.kube, ReconcileTrigger(cluster.clients.kube)
    groups = [each for each in (cluster.installed.workers if cluster.installed else ()) if each.needs_reconcile_trigger]
    for group in groups:
        touch(kube, group.ref)

    def pending() -> str | None:
        for group in groups:
            counted = dig(kube.get(group.ref), "status", "readyReplicas", default=0)
            if counted != (ready := sum(rolled_out(pod) is None for pod in cluster.worker_pods(group).values())):
                trigger.poll(each.ref for each in groups)
                return f"the operator counts {counted} ready pods in {group.ref.subject}, which has {ready}"
        return None

    until(cluster.clients, cluster.description, "the operator", pending)
