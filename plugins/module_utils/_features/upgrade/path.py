"""Whether Slurm and the charts can go from what runs to what is wanted."""

from collections.abc import Iterator

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.version import Version, releases_between, slurm_release
from ..._platforms.base.version_changes import ImageChange, ImageRole, VersionChanges

WINDOW = 3
"""A Slurm release reads the state, the database and the messages of this many releases before it."""
_PATH = "slipway_images"


def check(versions: VersionChanges, version: Version, operator: Version) -> Iterator[Finding]:
    yield from _release("The cluster", Version.find(versions.version), version)
    yield from _release("The operator", Version.find(versions.operator), operator)
    for image in versions.moving:
        yield from _daemon(image) if image.keeps_data else ()
    yield from _order(versions)


def _release(what: str, running: Version | None, wanted: Version) -> Iterator[Finding]:
    if running and wanted < running:
        yield _downgrade("slipway_version", f"{what} runs {running}, and the description asks for {wanted}.")
    elif running and wanted.major > running.major + 1:
        reason = f"{what} would go from {running} to {wanted}, past a major release."
        yield blocker(Id.UPGRADE_TOO_FAR, "slipway_version", reason, f"Upgrade to {running.major + 1}.x first.")


def _downgrade(path: str, reason: str) -> Finding:
    return blocker(Id.DOWNGRADE, path, reason, "Set it back. Only a restore of an earlier backup leads back.")


def _daemon(image: ImageChange) -> Iterator[Finding]:
    before, after = slurm_release(image.running), slurm_release(image.wanted)
    if not before or not after:
        reason = f"{image.name} goes from {image.running} to {image.wanted}, whose tags do not give both releases."
        fix = f"Check that the new Slurm is no older, and at most {WINDOW} releases newer."
        yield warning(Id.SLURM_RELEASE_UNKNOWN, _PATH, reason, fix)
    elif after < before:
        yield _downgrade(_PATH, f"{image.name} runs Slurm {before}, and {after} cannot read {_data(image)}.")
    elif releases_between(before, after) > WINDOW:
        reason = f"{image.name} runs Slurm {before}, and {after} reads only the {WINDOW} releases before it."
        yield blocker(Id.UPGRADE_TOO_FAR, _PATH, reason, "Upgrade to a release in between first.")


def conversions(versions: VersionChanges) -> Iterator[Finding]:
    """A warning for each daemon that converts its data for good."""
    for image in (each for each in versions.moving if each.keeps_data):
        before, after = slurm_release(image.running), slurm_release(image.wanted)
        if before and after and before < after and releases_between(before, after) <= WINDOW:
            reason = f"{image.name} converts {_data(image)} from Slurm {before} to {after}, which cannot be undone."
            yield warning(Id.ONE_WAY, _PATH, reason, "Keep the backup; only a restore leads back.")


def _data(image: ImageChange) -> str:
    return "the accounting database" if image.tier is ImageRole.ACCOUNTING else "its state"


def _order(versions: VersionChanges) -> Iterator[Finding]:
    """Blockers for a daemon that is newer than the one that it calls, or too old for it, at the end or on the way."""
    servers = [each for each in versions.images if each.keeps_data]
    for server in servers:
        clients = (each for each in versions.images if each is not server and each.tier is not ImageRole.ACCOUNTING)
        for client in clients:
            ours, before, after = map(slurm_release, (server.wanted, client.running, client.wanted))
            if ours and after and after > ours:
                reason = f"{client.name} would run Slurm {after}, which is newer than {server.name}'s {ours}."
                yield blocker(Id.SLURM_ORDER, _PATH, reason, f"Give {server.name} that release too.")
            elif ours and (old := [one for one in (before, after) if one and releases_between(one, ours) > WINDOW]):
                reason = f"{client.name} has Slurm {old[0]}, which {server.name} {ours} does not understand."
                yield blocker(Id.UPGRADE_TOO_FAR, _PATH, reason, "Bring it to a release in between first.")
