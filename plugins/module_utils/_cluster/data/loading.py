"""Loads slurmctld's state, the accounting database and the SSH host keys into a cluster.

The caller stops slurmctld and slurmdbd before it loads their data.
"""

from collections.abc import Collection

from ..._clients.pod_exec import Feed
from ..._config.description.storage import WITHOUT_DATABASE
from ..._core.findings import Failure, Finding, Id, blocker, warning
from ..._core.objects import Ref
from ..._kubernetes.readiness import rolled_out
from ..._platforms.base.interface import Daemon
from ..context import Cluster, observe
from ..pods import end_pods, running_pod
from ..waiting import await_stage, until
from .database import open_database
from .volumes import daemon_pod, host_key_volume, open_state, slurm_tag


def await_storage(cluster: Cluster) -> None:
    """Waits until the daemons' workloads exist, with no later Slurm than is described, and the database is up."""
    clients, description = cluster.clients, cluster.description
    has_database = cluster.desired.backend not in WITHOUT_DATABASE

    def pending() -> str | None:
        persistent = observe(clients, description).persistent_state
        for daemon in (Daemon.CONTROLLER, *([Daemon.ACCOUNTING] if has_database else [])):
            if not (spec := daemon_pod(cluster, daemon)):
                return f"the operator has not made {daemon}'s workload"
            if persistent.slurm_tag and slurm_tag(cluster, daemon, spec) > persistent.slurm_tag:
                return f"the operator has not given {daemon} its image"
        if has_database and not persistent.database:
            return "the database has not been made"
        if persistent.database and (exec_target := persistent.database.exec_target):
            pod = running_pod(clients, description, exec_target)
            return "the database's pod is not ready" if not pod or rolled_out(pod) else None
        return None

    until(clients, description, f"the cluster {description.name}", pending)


def await_stages(cluster: Cluster) -> None:
    for stage in cluster.desired.stages:
        await_stage(cluster.clients, stage, cluster.description.timeout)


def load_state(cluster: Cluster, tar: Feed) -> None:
    with open_state(cluster, cluster.persistent_state) as state:
        if state.in_use:  # The policy that stops slurmctld goes by its workload's name, and this pod by its labels.
            reason = "slurmctld runs in it although its workload is stopped, so its state cannot be replaced."
            fix = "Find what makes this pod, and remove it. Then run again."
            raise Failure(blocker(Id.STATE_NOT_FOUND, str(state.shell), reason, fix))
        state.replace(tar)


def load_database(cluster: Cluster, dump: Feed) -> None:
    """Waits for the cluster's database, if it has one, and replaces its tables."""
    await_storage(cluster)
    if access := observe(cluster.clients, cluster.description).persistent_state.database:
        with open_database(cluster.clients, cluster.description, access) as database:
            database.load(dump)


def load_host_keys(cluster: Cluster, tar: Feed, keep: Collection[Ref] = ()) -> bool | None:
    """Replaces the host keys, and restarts the login pods.

    Returns None if no login pod has a volume for them, and False if that volume's claim is in `keep`.
    """
    clients, description = cluster.clients, cluster.description
    await_stages(cluster)
    if not (volume := host_key_volume(cluster, cluster.persistent_state)):
        return None
    if volume.claim in keep:
        return False
    volume.replace(tar)
    logins = cluster.desired.exec_targets[Daemon.LOGIN].pods
    end_pods(clients, description, clients.kube.list("v1", "Pod", description.namespace, logins))
    await_stages(cluster)
    return True


def host_keys_not_restored(part: str) -> Finding:
    """The warning for a None from `load_host_keys`. `part` is the file in the backup that has the keys."""
    reason = "No login pod with a volume for SSH host keys runs, so users will meet new keys."
    fix = f"Unpack {part} from the backup into that volume once there is one."
    return warning(Id.HOST_KEYS_NOT_RESTORED, "slipway_login", reason, fix)
