"""Finds the nodes that an upgrade closes because of their Slurm release, and says what that costs."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from ..._clients.slurm import SlurmError
from ..._cluster.context import Cluster
from ..._cluster.nodes import reservation
from ..._cluster.nodes.slurm_releases import of_another_release
from ..._cluster.nodes.workers import WorkerSnapshot, read_workers
from ..._core.findings import Finding, Id, warning
from ..._core.version import slurm_release
from ..._core.wording import listed_as
from ..._platforms.base.version_changes import ImageRole, VersionChanges
from ..._slurm.state import running_on


class OtherReleases:
    def __init__(self, cluster: Cluster, versions: VersionChanges) -> None:
        self._cluster, self._versions = cluster, versions
        self._controller = cache(self._controller_release)

    def nodes(self, snapshot: WorkerSnapshot, *, back: bool = False) -> set[str]:
        """The nodes that cannot share a job with a node of the wanted image, or with `back` of the one that ran."""
        found = {group.name: self._versions.worker_image(group.name) for group in snapshot.groups}
        images = {name: image.running if back else image.wanted for name, image in found.items() if image}
        return of_another_release(snapshot.groups, images, self._controller)

    def _controller_release(self) -> str | None:
        """slurmctld's release, by its wanted image's tag or else by the one that runs."""
        tags = (slurm_release(each.wanted) for each in self._versions.images if each.name == ImageRole.CONTROLLER)
        slurm = self._cluster.slurm
        return next(tags, None) or slurm_release(":" + slurm.read(str, "scontrol", "-V").rpartition(" ")[2])

    def findings(self) -> Iterator[Finding]:
        cluster = self._cluster
        with suppress(SlurmError):  # A first run has a finding for that, and a later one may be what repairs Slurm.
            if not (nodes := self.nodes(read_workers(cluster))):
                return
            deadline, jobs = cluster.description.upgrade.deadline, running_on(cluster.slurm.jobs(), nodes)
            reason = (
                f"A job on nodes of both Slurm releases would fail. So once the workers' turn comes, the reservation"
                f" {reservation.NAME} keeps new jobs off {len(nodes)} old nodes, whatever max_unavailable says. Running"
                " jobs go on, and each node opens again as soon as it is idle and has been replaced."
            )
            fix = "None: queued jobs wait for enough new nodes."
            if long := [job for job in jobs if job.seconds_left > deadline]:
                busy = nodes & {name for job in long for name in job.nodes}
                reason += (
                    f" {len(busy)} of them may be held past the deadline of {deadline} s, by {listed_as(long, 'job')},"
                    " and then stay closed until the next run."
                )
                fix = "Raise slipway_upgrade.deadline, set slipway_upgrade.requeue, or run again as those jobs end."
            yield warning(Id.OLD_NODES_CLOSED, "slipway_upgrade", reason, fix)
