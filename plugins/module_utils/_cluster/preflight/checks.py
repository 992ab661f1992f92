"""Runs the preflight checks that a run needs."""

from collections.abc import Iterator, Sequence

from ..._core.findings import Finding, Id, blocker
from ..._core.plan import Change
from ..._core.version import Version
from ..._platforms.base.interface import Stage
from ..context import Cluster
from ..description import missing_secret
from . import admission, capacity, permissions, storage


def preflight(
    cluster: Cluster,
    changes: Sequence[Change],
    thorough: bool,
    *needs: permissions.Needs,
    stages: Sequence[Stage] | None = None,
) -> list[Finding]:
    """The findings of all checks that these changes need.

    Unless `thorough`, nodes are checked only for groups that change: one that is down should stop no other work.
    `needs` are the permissions that the run needs besides, and `stages` those that it applies, if not all.
    """
    stages = cluster.desired.stages if stages is None else stages
    needs += (permissions.DATABASE_PROBE,) if cluster.desired.database_probe else ()
    changing = {change.ref for change in changes}
    groups = [group for group in cluster.desired.workers if thorough or not cluster.installed or group.ref in changing]
    return [
        *_kubernetes_version(cluster),
        *(missing_secret(path, ref) for path, ref in cluster.desired.needs.secrets if cluster.live.peek_one(ref) == []),
        *storage.check(cluster),
        *(permissions.check_stages(cluster, stages, changes, *needs) if changes or thorough else ()),
        *(capacity.check(cluster, groups) if groups else ()),
        *(admission.check(cluster) if groups else ()),
    ]


def _kubernetes_version(cluster: Cluster) -> Iterator[Finding]:
    running, floor = Version.find(cluster.clients.kube.version()), cluster.desired.needs.kubernetes
    if running and running < floor:
        reason = f"Kubernetes is {running}, and this release needs {floor.major}.{floor.minor} or later."
        yield blocker(Id.KUBERNETES_TOO_OLD, "slipway_version", reason, "Upgrade Kubernetes first.")
