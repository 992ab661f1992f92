"""What a cluster has and a backup of it would lack. The rest is still worth saving."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.findings import Finding, warning
from ..._model.objects import Ref
from ..._model.pod_spec import secrets_of
from ..._platforms.interface import Daemon
from ..cluster.survey import Survey
from .volumes import host_key_volume

_ID = "backup-incomplete"


def gaps(seen: Survey) -> Iterator[Finding]:
    if not seen.installed:
        return
    holdings = seen.platform.holdings(seen.description, seen.live)
    if lacks_host_keys(seen):
        reason = "No login pod with the volume of SSH host keys runs, so those are not in this backup."
        yield warning(_ID, "slipway_login", reason, "Take another when one does.")
    for ref in (each for each in holdings.passwords if seen.live.peek_one(each) is None):
        reason = "This account may not read the Secret, so it is not in this backup."
        yield warning(_ID, str(ref), reason, "Let it read that Secret, or copy it by hand.")
    for ref in lost_keys(seen):
        reason = "Pods use this Secret and it is gone, so it is not in this backup. No older backup is removed."
        yield warning(_ID, str(ref), reason, "Put it back from an older backup before a pod restarts.")


def lacks_host_keys(seen: Survey) -> bool:
    holdings = seen.platform.holdings(seen.description, seen.live)
    return bool(holdings.host_key_volume and Daemon.LOGIN in seen.desired.doors and not host_key_volume(seen, holdings))


def lost_keys(seen: Survey) -> list[Ref]:
    """Pods go on running without their Secret, so nothing else shows the loss."""
    holdings, namespace = seen.platform.holdings(seen.description, seen.live), seen.description.namespace
    absent = [ref for ref in (*holdings.keys, *holdings.passwords) if seen.live.peek_one(ref) == []]
    pods = seen.live.find("v1", "Pod", namespace) if absent else []
    used = {name for pod in pods for name in secrets_of(pod["spec"])}
    return [ref for ref in absent if ref.namespace == namespace and ref.name in used]
