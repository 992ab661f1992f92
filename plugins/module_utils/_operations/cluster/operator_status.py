"""Waits until an operator that backed off while Slurm was away follows its groups again."""

from __future__ import annotations

from ..._model.readiness import rolled_out
from ..._model.tree import dig
from ..waking import Waker, touch
from .polling import until
from .survey import Survey


def await_operator(seen: Survey) -> None:
    """For a run that has restarted slurmctld and waits for no roll. Each NodeSet must count the pods that are ready."""
    kube, waker = seen.tools.kube, Waker(seen.tools.kube)
    groups = [each for each in (seen.installed.workers if seen.installed else ()) if each.dozes]
    for group in groups:
        touch(kube, group.ref)

    def lacks() -> str | None:
        for group in groups:
            counted = dig(kube.get(group.ref), "status", "readyReplicas", default=0)
            if counted != (ready := sum(rolled_out(pod) is None for pod in seen.worker_pods(group).values())):
                waker.wake(each.ref for each in groups)
                return f"the operator counts {counted} ready pods in {group.ref.subject}, which has {ready}"
        return None

    until(seen.tools, seen.description, "the operator", lacks)
