"""The health gate after each stage, and the wait that no conversion may lose."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..._clients.slurm import SlurmError
from ..._model.findings import Failure, blocker
from ..._model.objects import Object, Ref
from ..._model.tree import dig
from ..._model.upgrade.route import Image
from ..._platforms.interface import Daemon
from ..cluster.polling import Pace, until
from ..cluster.survey import Survey

LET_IT_FINISH = (
    "Let it finish: a conversion that is cut short can leave the database half changed. Read slurmdbd's log, and run"
    " the upgrade playbook again."
)


def silence(seen: Survey) -> str | None:
    """Why the control plane does not work, if it does not."""
    try:
        seen.slurm.nodes()
        if seen.installed and seen.installed.backend != "none" and not seen.slurm.accounting_clusters():
            return "slurmctld has not registered with slurmdbd"
    except SlurmError as error:
        return f"Slurm gives no answer: {error.why}"
    return None


def await_control_plane(seen: Survey) -> None:
    until(seen.tools, seen.description, "Slurm's control plane", lambda: silence(seen))


def _statuses(seen: Survey, daemon: Daemon) -> list[tuple[Object, Object]]:
    door = seen.desired.doors.get(daemon)
    pods = seen.tools.kube.list("v1", "Pod", seen.description.namespace, door.pods) if door else []
    return [
        (pod, status)
        for pod in pods
        for status in dig(pod, "status", "containerStatuses", default=[])
        if door and status["name"] == door.container
    ]


def starting_slurmdbd(seen: Survey) -> Object | None:
    """slurmdbd opens its port only when the conversion is over, so one that runs and is not ready may be in one."""
    for pod, status in _statuses(seen, Daemon.ACCOUNTING):
        if dig(status, "state", "running") and not status.get("ready") and "deletionTimestamp" not in pod["metadata"]:
            return pod
    return None


def converting(pod: Object) -> str:
    return f"slurmdbd runs in {Ref.of(pod).name} and does not answer yet, so it may be converting the database."


def await_conversion(seen: Survey, deadline: float) -> None:
    """No timeout applies but the run's deadline, and that leaves slurmdbd alone."""
    pace = Pace(seen.tools, 2.0, 2.0, long=True)
    while pod := starting_slurmdbd(seen):
        if time.monotonic() > deadline:
            raise Failure(blocker("database-converting", str(Ref.of(pod)), converting(pod), LET_IT_FINISH))
        pace.rest(converting(pod))


def never_started(seen: Survey, images: Sequence[Image]) -> bool:
    """Whether each of these daemons has a pod that still waits for its first start, and none that could have run."""

    def unborn(status: Object) -> bool:
        return bool(dig(status, "state", "waiting")) and not status.get("restartCount") and not status.get("lastState")

    found = [_statuses(seen, Daemon(image.name)) for image in images]
    return all(each and all(unborn(status) for _, status in each) for each in found)
