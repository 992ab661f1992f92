"""Runs slurmctld on a restored state while its own pod is stopped, so that jobs can be changed before any could start.

The pod is a copy of slurmctld's own. It lacks the labels, so no Service leads to it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..._clients.pod_exec import PodExec
from ..._cluster.context import Cluster
from ..._cluster.daemons import stopping
from ..._cluster.data.volumes import daemon_pod
from ..._cluster.live import Snapshot
from ..._cluster.pods import shell_in, workload_of
from ..._cluster.waiting import until
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.readiness import Target
from ..._platforms.base import owned
from ..._platforms.base.interface import Daemon
from ..._resources.wait import wait_for
from . import private_config as private

# A pod without a probe is ready before its slurmctld is.
_PING = "scontrol ping >/dev/null 2>&1 || echo it gives no answer"


def controller_conf(cluster: Cluster) -> str:
    """The slurm.conf that slurmctld's next pod will have. It is empty if no ConfigMap of that pod holds one."""
    return str(dig(_config_map(cluster), "data", private.CONF, default=""))


@contextmanager
def private_controller(cluster: Cluster) -> Iterator[PodExec]:
    """Runs the private slurmctld. Stop the real one first, which also removes what a killed run has left of this."""
    clients, description = cluster.clients, cluster.description
    spec, original = daemon_pod(cluster, Daemon.CONTROLLER), _config_map(cluster)
    if not spec or not original or not (host := private.host_name(conf := original["data"][private.CONF])):
        reason = "No ConfigMap of slurmctld's pod holds a slurm.conf that has SlurmctldHost."
        fix = "Check that its operator runs."
        raise Failure(blocker(Id.STATE_NOT_FOUND, f"Slurm in {description.namespace}", reason, fix))
    name, data = stopping.private_name(description), {**original["data"], private.CONF: private.private_conf(conf)}
    private_spec = private.private_pod(spec, host, Ref.of(original).name, name)
    pod = owned.manifest(description, "v1", "Pod", name, spec=private_spec)
    workload = workload_of(description, Daemon.CONTROLLER, Snapshot(clients.kube))
    pod["metadata"]["annotations"] = dig(workload, "spec", "template", "metadata", "annotations", default={})
    try:
        clients.kube.apply(owned.manifest(description, "v1", "ConfigMap", name, data=data), force=True)
        clients.kube.create(pod)
        ready = Target("v1", "Pod", name, description.namespace)
        wait_for(clients.kube, [ready], description.timeout, clients.progress)
        shell = shell_in(clients, description, pod, cluster.desired.exec_targets[Daemon.CONTROLLER].container)
        until(clients, description, f"slurmctld in {shell}", lambda: shell.text(_PING).strip())
        yield shell
    finally:
        stopping.end_private(clients, description)


def _config_map(cluster: Cluster) -> Object | None:
    names = (each["name"] for each in private.config_maps(daemon_pod(cluster, Daemon.CONTROLLER) or {}))
    found = (cluster.clients.kube.get(Ref("v1", "ConfigMap", name, cluster.description.namespace)) for name in names)
    return next((each for each in found if dig(each, "data", private.CONF)), None)
