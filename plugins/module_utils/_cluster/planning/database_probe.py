"""Tests an external database from inside the cluster, before anything that slurmdbd depends on is written."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack

from ..._clients.kube.errors import NoAccess
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Finding
from ..._core.objects import Object, Ref
from ..._core.plan import Change
from ..._core.tree import dig
from ..._kubernetes.readiness import Target, absent, exists
from ..._platforms.base import database_probe, owned
from ..._resources.wait import wait_for
from ..context import Cluster

_TIMEOUT_SECONDS = 300


def probe_database(cluster: Cluster, changes: Sequence[Change]) -> list[Finding]:
    """The findings of a pod that logs in as slurmdbd would. It makes that pod, so it is for a step, not a plan."""
    description, pod = cluster.description, cluster.desired.database_probe
    password = description.database.password
    # Another role alone knows no password, and leaves the database's settings as they are.
    if not pod or not password or password.value == HIDDEN:
        return []
    if not any(change.ref.namespace == description.namespace for change in changes):
        return []
    try:
        return list(database_probe.verdict(description, _output(cluster, pod)))
    except NoAccess:
        raise
    except Failure as failure:
        return [database_probe.untested(failure.findings[0].reason)]


def _output(cluster: Cluster, pod: Object) -> str:
    description, kube, ref = cluster.description, cluster.clients.kube, Ref.of(pod)
    seconds = min(description.timeout, _TIMEOUT_SECONDS)
    if kube.get(ref):  # Left by a run that was killed.
        kube.delete(ref)
        wait_for(kube, [Target.of(ref, test=absent)], seconds)
    with ExitStack() as cleanup:
        cleanup.callback(kube.delete, owned.secret_ref(description, ref.name))
        if texts := database_probe.secret_data(description):
            data = {key: b64encode(each.encode(errors="surrogateescape")).decode() for key, each in texts.items()}
            kube.apply(owned.manifest(description, "v1", "Secret", ref.name, data=data), force=True)
        # Kubernetes refuses pods in a new namespace until it has made this account.
        wait_for(kube, [Target("v1", "ServiceAccount", "default", ref.namespace, test=exists)], seconds)
        kube.create(pod)
        cleanup.callback(kube.delete, ref)
        target = Target.of(ref, test=lambda obj: None if _end(obj) else "it has not ended")
        (ended,) = wait_for(kube, [target], seconds, cluster.clients.progress)
    return str(_end(ended).get("message", ""))


def _end(pod: Object) -> Object:
    """The final state of the probe's container. An injected sidecar keeps the pod itself running."""
    statuses = dig(pod, "status", "containerStatuses", default=[])
    return next((dig(each, "state", "terminated", default={}) for each in statuses if each["name"] == "probe"), {})
