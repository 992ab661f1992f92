"""Waits until an operator that backed off while Slurm was away follows its groups again."""

from ..._core.tree import dig
from ..._kubernetes.readiness import rolled_out
from ..._resources.reconcile import ReconcileTrigger, touch
from ..context import Cluster
from ..waiting import until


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
