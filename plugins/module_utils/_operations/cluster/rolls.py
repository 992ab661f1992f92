"""What a plan says about the groups that it rolls, and about the Slurm releases of their nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._clients.slurm import SlurmError
from ..._model.description.cluster import Description
from ..._model.findings import Finding, as_warning, hazard, note
from ..._model.plan import Change, Impact
from ..._model.slurm import listed
from ..._model.upgrade.releases import incompatible
from ..._model.version import slurm_release
from ..._platforms import policy, registry
from ..._platforms.interface import Workers
from ..._platforms.partitions import partitions
from . import reasons, reservation
from .survey import Survey


def rolling_groups(seen: Survey, changes: Sequence[Change]) -> list[Workers]:
    """A roll that comes from an object above the groups reaches them all."""
    rolled = {change.ref for change in changes if change.impact is Impact.ROLLS_NODES}
    everything = bool(rolled - {group.ref for group in seen.desired.workers})
    return [group for group in seen.desired.workers if everything or group.ref in rolled]


def review_roll(seen: Survey, changes: Sequence[Change]) -> Iterator[Finding]:
    """For a run that leaves the roll to the operator."""
    if not seen.installed or not (groups := rolling_groups(seen, changes)):
        return
    origin = seen.platform.course(seen.description, seen.desired, seen.live).origin
    for image in filter(None, (origin.worker_image(group.name) for group in groups)):
        running, wanted = slurm_release(image.running), slurm_release(image.wanted)
        if incompatible(running, wanted):
            yield policy.version_change("slipway_images", "slurmd", f"Slurm {running}", f"Slurm {wanted}")
    names = {name for group in groups for name in seen.worker_pods(group)}
    passing = (*reasons.PASSING, seen.platform.own_reasons)
    with suppress(SlurmError):  # This change may be the one that mends it, and a roll ends no job.
        nodes = [node for name, node in seen.slurm.nodes().items() if name in names and node.drained] if names else []
        if aside := [node.name for node in nodes if not node.reason.startswith(passing)]:
            reason = f"The reservation {reservation.NAME} keeps the drained {listed(aside, 'node')} closed in the roll."
            yield note("drains-kept", "slipway_nodes", reason, "None: each gets its drain and reason back.")


def mixed_partitions(seen: Survey, before: Description | None) -> Iterator[Finding]:
    """Partitions whose groups cannot share a job. One that runs so already is only warned of, as it is no change."""
    if not (mixed := _mixed(seen.description)):
        return
    known = _mixed(before) if before else mixed if seen.installed else {}
    for name, releases in mixed.items():
        reason = (
            f"Partition {name} has nodes of Slurm {' and '.join(releases)}. A job fails if its srun runs on a newer"
            " node than another of the job's."
        )
        fix = "Give its groups images of one release, or give each release a partition of its own."
        finding = hazard("mixed-releases", "slipway_nodes", reason, fix, subject=name)
        yield as_warning(finding) if known.get(name) == releases else finding


def _mixed(description: Description) -> dict[str, list[str]]:
    """The releases of each such partition, oldest first."""
    if not any(group.image for group in description.workers):
        return {}
    plain = type(description.images)(slurm_version=description.images.slurm_version)
    default = registry.configuration(replace(description, images=plain, nodes=(), partitions=(), overrides={})).releases
    images = {group.name: group.image or description.images.worker for group in description.workers if group.count}
    releases = {name: slurm_release(image) if image else max(default, default=None) for name, image in images.items()}
    found = {
        each.name: sorted(set(filter(None, map(releases.get, each.nodes or releases))))
        for each in partitions(description)
    }
    return {name: each for name, each in found.items() if each and incompatible(each[0], each[-1])}
