"""Which Slurm build goes with which SUNK release."""

import re
from collections.abc import Iterator, Mapping

from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.version import Version

_RELEASES = {
    "24.11.3": "6.0.0 6.1.0",
    "24.11.4": "6.2.0 6.3.0 6.4.0 6.4.1",
    "24.11.5": "6.5.0 6.6.0 6.7.0 6.8.0",
    "24.11.5-coreweave.1": "6.9.0 6.9.1",
    "24.11.5-coreweave.2": "6.10.0",
    "25.05.3-coreweave.1": "7.0.0 7.0.1 7.1.0",
    "25.05.3-coreweave.2": "7.1.1",
    "25.05.3-coreweave.4": "7.2.0 7.3.0",
    "25.05.3-coreweave.5": "7.4.0 7.4.1",
    "25.05.3-coreweave.6": "7.5.0 7.5.1",
    "25.05.9-coreweave.1": "7.6.0 7.6.1",
    "25.11.6-coreweave.2": "8.0.0",
    "25.11.8-coreweave.1": "8.1.0 8.1.1",
    "25.11.8-coreweave.2": "8.2.0 8.3.0",
}
SLURM_BUILDS: Mapping[Version, str] = {
    Version(*map(int, release.split("."))): f"v{build}"
    for build, releases in _RELEASES.items()
    for release in releases.split()
}
_PATH = "slipway_images.slurm_version"


def slurm_build(version: Version, named: str | None = None) -> str:
    """The Slurm build, with the `v` of image tags. `named` is the user's, and may be only the start of the paired one.

    Empty for a release that is not in the table, unless one is named.
    """
    paired = SLURM_BUILDS.get(version, "")
    asked = f"v{named.removeprefix('v')}" if named else paired
    return paired if paired.startswith((f"{asked}.", f"{asked}-")) else asked


def check(version: Version, named: str | None, oldest: Version) -> Iterator[Finding]:
    paired, build = SLURM_BUILDS.get(version), slurm_build(version, named)
    if version < oldest:
        reason = f"This platform starts with SUNK {oldest}, and {version} is older."
        yield blocker(Id.UNSUPPORTED_VERSION, "slipway_version", reason, f"Use {oldest} or later.")
    elif not paired and not re.fullmatch(r"v[0-9.]{7,}-coreweave\.[0-9]+", build):
        reason = f"The Slurm build of SUNK {version} is not known here; the table ends with {max(SLURM_BUILDS)}."
        fix = f"Set {_PATH} to the whole build in CoreWeave's version table, such as {max(SLURM_BUILDS.values())}."
        yield blocker(Id.UNKNOWN_VERSION, "slipway_version", reason, fix)
    elif not paired:
        reason = f"SUNK {version} is not in the table here, so nothing confirms that it runs Slurm {build}."
        yield warning(Id.UNTESTED_VERSION, "slipway_version", reason, "Compare the pair with CoreWeave's table.")
    elif build != paired:
        reason, fix = f"SUNK {version} goes with Slurm {paired}, not {build}.", "Remove the setting to get that build."
        # Builds of one Slurm release speak one protocol, so another may work. Those of another release do not.
        refuse = hazard if build[:6] == paired[:6] and build.count(".") > 1 else blocker
        yield refuse(Id.SLURM_VERSION_MISMATCH, _PATH, reason, fix)
