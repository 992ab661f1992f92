"""What a cluster has and a backup of it would lack. The rest is still worth saving."""

from collections.abc import Iterator

from ..._cluster.context import Cluster
from ..._cluster.data.volumes import host_key_volume
from ..._core.findings import Finding, Id, warning
from ..._core.objects import Ref
from ..._kubernetes.pod_spec import secrets_of
from ..._platforms.base.interface import Daemon

_ID = Id.BACKUP_INCOMPLETE


def gaps(cluster: Cluster, *, host_keys: bool = True) -> Iterator[Finding]:
    """A warning for each thing that a backup would lack. Unless `host_keys`, the caller reviews those itself."""
    if not cluster.installed:
        return
    persistent = cluster.persistent_state
    if host_keys and lacks_host_keys(cluster):
        reason = "No login pod with the volume of SSH host keys runs, so those are not in this backup."
        yield warning(_ID, "slipway_login", reason, "Take another when one does.")
    for ref in (each for each in persistent.passwords if cluster.live.peek_one(each) is None):
        reason = "This account may not read the Secret, so it is not in this backup."
        yield warning(_ID, str(ref), reason, "Let it read that Secret, or copy it by hand.")
    for ref in lost_keys(cluster):
        reason = "Pods use this Secret and it is gone, so it is not in this backup. No older backup is removed."
        yield warning(_ID, str(ref), reason, "Put it back from an older backup before a pod restarts.")


def lacks_host_keys(cluster: Cluster) -> bool:
    persistent = cluster.persistent_state
    expected = persistent.host_key_volume and Daemon.LOGIN in cluster.desired.exec_targets
    return bool(expected and not host_key_volume(cluster, persistent))


def lost_keys(cluster: Cluster) -> list[Ref]:
    """The Secrets that pods use and that are gone. The pods run on, so nothing else shows the loss."""
    persistent, namespace = cluster.persistent_state, cluster.description.namespace
    absent = [ref for ref in (*persistent.keys, *persistent.passwords) if cluster.live.peek_one(ref) == []]
    pods = cluster.live.find("v1", "Pod", namespace) if absent else []
    used = {name for pod in pods for name in secrets_of(pod["spec"])}
    return [ref for ref in absent if ref.namespace == namespace and ref.name in used]
