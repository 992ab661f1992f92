"""What a plan says about the groups that it rolls, and about the Slurm releases of their nodes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._clients.slurm import SlurmError
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, as_warning, hazard, note, warning
from ..._core.plan import Change, Impact
from ..._core.version import slurm_release
from ..._core.wording import listed_as
from ..._platforms import registry
from ..._platforms.base import policy
from ..._platforms.base.interface import Workers
from ..._platforms.base.partitions import partitions
from ..context import Cluster
from ..nodes import reasons, reservation
from ..nodes.admin_drains import drained_by
from ..nodes.slurm_releases import incompatible


def rolling_groups(cluster: Cluster, changes: Sequence[Change]) -> list[Workers]:
    """The groups that these changes roll. A roll that comes from an object above the groups reaches them all."""
    rolled = {change.ref for change in changes if change.impact is Impact.ROLLS_NODES}
    everything = bool(rolled - {group.ref for group in cluster.desired.workers})
    return [group for group in cluster.desired.workers if everything or group.ref in rolled]


def review_roll(cluster: Cluster, changes: Sequence[Change]) -> Iterator[Finding]:
    """The findings about a roll that is left to the operator."""
    if not cluster.installed or not (groups := rolling_groups(cluster, changes)):
        return
    versions = cluster.upgrade_strategy.versions
    for image in filter(None, (versions.worker_image(group.name) for group in groups)):
        running, wanted = slurm_release(image.running), slurm_release(image.wanted)
        if incompatible(running, wanted):
            yield policy.version_change("slipway_images", "slurmd", f"Slurm {running}", f"Slurm {wanted}")
    names = {name for group in groups for name in cluster.worker_pods(group)}
    with suppress(SlurmError):  # This change may be what repairs Slurm, and a roll ends no job.
        nodes = [node for name, node in cluster.slurm.nodes().items() if name in names] if names else []
        if kept := list(drained_by(cluster, nodes, reasons.LASTING)):
            drained = listed_as(kept, "node")
            reason = f"The reservation {reservation.NAME} keeps the drained {drained} closed in the roll."
            yield note(Id.DRAINS_KEPT, "slipway_nodes", reason, "None: each gets its drain and reason back.")


def mixed_partitions(cluster: Cluster, before: Description | None) -> Iterator[Finding]:
    """Partitions whose groups cannot share a job. One that runs so already is only warned of, as it is no change."""
    yield from _newer_login(cluster.description)
    if not (mixed := _mixed(cluster.description)):
        return
    known = _mixed(before) if before else mixed if cluster.installed else {}
    for name, releases in mixed.items():
        reason = (
            f"Partition {name} has nodes of Slurm {' and '.join(releases)}. A job fails if its srun runs on a newer"
            " node than another of the job's."
        )
        fix = "Give its groups images of one release, or give each release a partition of its own."
        finding = hazard(Id.MIXED_RELEASES, "slipway_nodes", reason, fix, subject=name)
        yield as_warning(finding) if known.get(name) == releases else finding


def _newer_login(description: Description) -> Iterator[Finding]:
    releases = _worker_releases(description) if description.login.enabled else {}
    login = _release(description, description.images.login) if releases else None
    if login and (older := [name for name, each in releases.items() if each < login and incompatible(each, login)]):
        groups = listed_as(older, "group")
        reason = f"Under salloc, the login pods' srun of Slurm {login} cannot reach the older {groups}."
        fix = "Use sbatch or a plain srun there, or give those groups that release."
        yield warning(Id.LOGIN_NEWER, "slipway_nodes", reason, fix)


def _mixed(description: Description) -> dict[str, list[str]]:
    """The releases of each such partition, oldest first."""
    releases = _worker_releases(description)
    found = {
        each.name: sorted({releases[name] for name in each.nodes or releases if name in releases})
        for each in partitions(description)
    }
    return {name: each for name, each in found.items() if each and incompatible(each[0], each[-1])}


def _worker_releases(description: Description) -> dict[str, str]:
    """The Slurm release of each group, where it is known. Empty if all have the platform's own image."""
    images = {group.name: group.image or description.images.worker for group in description.workers if group.count}
    by_image = {image: _release(description, image) for image in set(images.values())} if any(images.values()) else {}
    return {name: release for name, image in images.items() if (release := by_image.get(image))}


def _release(description: Description, image: str | None) -> str | None:
    """The Slurm release of the image, or of the platform's own images if none is given."""
    if image:
        return slurm_release(image)
    plain = type(description.images)(slurm_version=description.images.slurm_version)
    bare = replace(description, images=plain, nodes=(), partitions=(), overrides={})
    return max(registry.configuration(bare).releases, default=None)
